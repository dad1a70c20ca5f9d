#pragma once

#include <span>
#include <string>

#include "engine/program/program.h"
#include "engine/program/syntax.h"

namespace conform {

// Finds the first record in the op table that a statement's line fits, and puts the arguments in the
// order of its parameters. Throws CaseError with the cause alone.
Statement bind_line(const Line& line, std::span<const std::string> names);

}  // namespace conform
