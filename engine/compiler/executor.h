#pragma once

#include <cstdint>
#include <vector>

#include "engine/compiler/graph.h"
#include "engine/tensor/storage.h"

namespace conform {

// Runs a graph on the contents of its input blocks, and returns every buffer, with the input blocks first.
// Throws an EngineError if the data are illegal, or if a planted fault causes an access outside a buffer.
std::vector<Storage> execute(const Graph& graph, std::vector<Storage> inputs);

// Runs an unfinished graph and returns the data-dependent size of `node`, which would be its next node.
std::int64_t measure_count(const Graph& graph, const Node& node, std::vector<Storage> inputs);

}  // namespace conform
