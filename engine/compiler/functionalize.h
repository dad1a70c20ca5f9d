#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/compiler/faults.h"
#include "engine/compiler/graph.h"

namespace conform {

// Everything that a graph assumes about its arguments. The graph is valid for any call with an equal
// signature.
struct CallSignature {
  struct Argument {
    Layout layout;
    int root = 0;    // Arguments in the same block of memory have the same root.
    int object = 0;  // The index of the first argument that is the same Python object.
    bool operator==(const Argument&) const = default;
  };
  std::vector<Argument> arguments;
  std::vector<std::int64_t> root_bytes;

  bool operator==(const CallSignature&) const = default;
};

// Returns the data-dependent size of a node that is about to be added to an unfinished graph.
using CountProbe = std::function<std::int64_t(const Graph&, const Node&)>;

// Checks the case's body without data, and turns its views and writes into a graph of immutable values.
// Throws an EngineError for a statement that is illegal for any data.
Graph functionalize(const Case& program, const CallSignature& signature, Dialect dialect,
                    const Faults& faults, const CountProbe& probe);

}  // namespace conform
