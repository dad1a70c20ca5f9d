#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/compiler/graph.h"

namespace conform {

// Checks what every pass must keep true: values are defined once and before use, layouts lie inside
// them, no byte is left undefined, and no buffer is overwritten while its value is needed. Gives the
// first breach: "node 2: needs %1, but buffer 0 holds %3". A planted fault may well cause one.
std::optional<std::string> verify_graph(const Graph& graph);

// For CompilerOptions::inspect: throws std::logic_error, naming the stage, if there is a breach.
void require_valid(std::string_view stage, const Graph& graph);

}  // namespace conform
