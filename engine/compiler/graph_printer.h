#pragma once

#include <string>

#include "engine/compiler/graph.h"

namespace conform {

// A line for each node and stage, to be read by people. A tensor is `%value@buffer dtype[shape]`, with
// its strides and offset unless it is plainly laid out.
std::string print_graph(const Graph& graph, const Case& program);

}  // namespace conform
