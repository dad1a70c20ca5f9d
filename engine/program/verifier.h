#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/program/program.h"

namespace conform {

// Checks what needs no evaluation: names are defined before use, arguments fit the op's signature,
// the op has the form and spelling, and data fit their shapes. Gives the first fault, with its place:
// "program line 3: 'y' is not defined". `return_line` is for a file that has blank lines before it.
std::optional<std::string> verify(const Case& program, int return_line = 0);

// The part of that which concerns one statement's op, form, spelling and arguments. Gives the cause alone.
std::optional<std::string> signature_fault(const Statement& statement, std::span<const std::string> names);

// The same for a function that has arguments and no inputs.
std::optional<std::string> verify_function(const Case& program, int return_line = 0);

}  // namespace conform
