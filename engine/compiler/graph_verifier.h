#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/compiler/graph.h"

namespace conform {

// Checks the invariants that every pass must preserve: values are defined once and before use, layouts lie
// inside their values, no byte is left undefined, and no buffer is overwritten while its value is needed.
// Returns the first violation, such as "node 2: needs %1, but buffer 0 holds %3". A planted fault may cause
// one.
std::optional<std::string> verify_graph(const Graph& graph);

// For CompilerOptions::inspect. Throws std::logic_error, naming the stage, if the graph is invalid.
void require_valid(std::string_view stage, const Graph& graph);

}  // namespace conform
