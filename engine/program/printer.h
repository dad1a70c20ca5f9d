#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// The text of a case file's lines. Parsing it gives the same program back.
std::string print_arg(const Arg& arg, std::span<const std::string> names);
std::string print_statement(const Statement& statement, std::span<const std::string> names);

// One element, in few digits that give it back in its dtype: "True", "3", "0.1", "-0.0", "nan", "1-2j".
std::string print_element(Number number, DType dtype);

// With the headers of their blocks, and indented.
std::vector<std::string> print_lines(std::span<const Statement> statements,
                                     std::span<const std::string> names);

// The body's lines, with the `return` line if there is one.
std::vector<std::string> print_body(const Case& program);

// Its definition, as JSON on one line.
std::string print_custom_op(const CustomOp& op);

}  // namespace conform
