#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/program/program.h"

namespace conform {

// Runs the static checks: names are defined before use, arguments match the op's signature, the op has the
// given form and spelling, and input data match their shapes. Returns the first problem with its location,
// such as "program line 3: 'y' is not defined". `return_line` is the line number to report for the `return`,
// which blank lines may have moved.
std::optional<std::string> verify(const Case& program, int return_line = 0);

// Checks only one statement's op, form, spelling and arguments. Returns the problem without a location.
std::optional<std::string> signature_problem(const Statement& statement, std::span<const std::string> names);

// Like `verify`, but for a function that has arguments and no inputs, such as a custom op.
std::optional<std::string> verify_function(const Case& program, int return_line = 0);

}  // namespace conform
