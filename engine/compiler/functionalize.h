#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/compiler/faults.h"
#include "engine/compiler/graph.h"

namespace conform {

// All that a graph assumes of its arguments. It is valid for any call with an equal signature.
struct CallSignature {
  struct Argument {
    Layout layout;
    int root = 0;    // Arguments in one block of memory share a root,
    int object = 0;  // and this is the first argument that is the very same object.
    bool operator==(const Argument&) const = default;
  };
  std::vector<Argument> arguments;
  std::vector<std::int64_t> root_bytes;

  bool operator==(const CallSignature&) const = default;
};

// Gives the size that data decide for `node`, which would come next in the unfinished graph.
using CountProbe = std::function<std::int64_t(const Graph&, const Node&)>;

// Checks the case's body without data and turns its views and writes into a graph of values. Throws an
// EngineError for a statement that is illegal whatever the data.
Graph functionalize(const Case& program, const CallSignature& signature, Dialect dialect,
                    const Faults& faults, const CountProbe& probe);

}  // namespace conform
