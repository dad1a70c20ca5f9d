#pragma once

#include <optional>
#include <string>

#include "engine/program/program.h"

namespace conform {

// Checks what needs no evaluation: names are defined before use, arguments fit the op's signature,
// the op has the form and spelling, and data fit their shapes. Gives the first fault, with its place:
// "program line 3: 'y' is not defined".
std::optional<std::string> verify(const Case& program);

}  // namespace conform
