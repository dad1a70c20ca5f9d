#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/program/syntax.h"

// Binding turns a parsed call into a statement, by finding its op and matching the arguments to the op's
// parameters. These functions throw CaseError without a location.
namespace conform {

// Binds the call to the first record in the op table that accepts its arguments.
Statement bind_to_table(const WrittenCall& line, std::span<const std::string> names);

// Binds the call to an UnmodelledOp. It does not check that the framework has such an op.
Statement bind_as_unmodelled(const WrittenCall& line, std::span<const std::string> names,
                             const CustomOps& custom_ops);

// Binds the call to an UnmodelledOp if it is `register_hook` or `retain_grad`, and otherwise returns nothing.
std::optional<Statement> bind_to_hook(const WrittenCall& line, std::span<const std::string> names,
                                      const CustomOps& custom_ops);

// Binds the call to an UnmodelledOp if it is a Python op (see `is_python_op`), and otherwise returns nothing.
std::optional<Statement> bind_to_python(const WrittenCall& line, std::span<const std::string> names);

}  // namespace conform
