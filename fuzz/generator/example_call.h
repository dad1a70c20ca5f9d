#pragma once

#include <optional>

#include "fuzz/generator/generator.h"

namespace conform {

// Puts a call with other values before the program's own, for an exporter to take its example inputs from.
// The last call then shows whatever was built into the exported model. Some programs become dynamic, and
// their example has other sizes too. State is the same in every call, and Python numbers no longer change.
// Returns nothing if no such call is defined.
std::optional<Generated> add_example_call(const Generated& plain, Choices& choices);

}  // namespace conform
