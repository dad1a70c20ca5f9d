#pragma once

#include <string>

#include "engine/compiler/graph.h"

namespace conform {

// Prints one line for each node and stage, for people to read. A tensor appears as `%value@buffer
// dtype[shape]`, followed by its strides if it is not contiguous and its offset if that is not 0.
std::string print_graph(const Graph& graph, const Case& program);

}  // namespace conform
