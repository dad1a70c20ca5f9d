#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Prints programs in the syntax of a case file. Parsing the output gives back the same program.
std::string print_arg(const Arg& arg, std::span<const std::string> names);
std::string print_statement(const Statement& statement, std::span<const std::string> names);

// Prints one element with just enough digits to read it back in its dtype: "True", "3", "0.1", "-0.0", "nan",
// "1-2j".
std::string print_element(Number number, DType dtype);

// Prints the statements with their block headers and indentation.
std::vector<std::string> print_lines(std::span<const Statement> statements,
                                     std::span<const std::string> names);

// The body's lines, with the `return` line if there is one.
std::vector<std::string> print_body(const Case& program);

std::vector<std::string> names_of(const std::vector<NameId>& ids, std::span<const std::string> names);

// Prints a JSON list of strings on one line.
std::string print_strings(std::vector<std::string> strings);

// Prints a custom op's definition as JSON on one line.
std::string print_custom_op(const CustomOp& op);

}  // namespace conform
