#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "engine/ops/op.h"
#include "engine/tensor/layout.h"

namespace conform {

// An index into Graph::values.
using ValueId = int;
inline constexpr ValueId kNoValue = -1;

// The contents of a whole block of memory at one moment. It is defined once and never changes: a write
// makes a new value of the same root.
struct Value {
  std::int64_t bytes = 0;
  int root = 0;    // The block of eager memory that it is a version of.
  int buffer = 0;  // Where it lies at run time. Each value has its own until a pass shares them.
};

// A tensor: a layout in a value. So a view costs no node, and is regenerated from its root's latest value.
struct Ref {
  // How the program came by the tensor. Only planted faults ask, to lose track of a view.
  enum class Through : std::uint8_t { Itself, View, DTypeView };

  ValueId value = kNoValue;
  Layout layout;
  Through through = Through::Itself;
};

// One mention of a name in a stage.
struct Operand {
  NameId name = kNoName;
  Ref ref;        // Without a value if only its type is needed, or if an earlier stage gives it.
  int stage = 0;  // The stage that mentions it,
  int from = -1;  // and the stage whose result it is, if any.

  bool reads() const { return ref.value != kNoValue; }
};

// A new value: `base` with the elements of `ref.layout` replaced. If they fill it there is no base.
struct Result {
  Ref ref;
  ValueId base = kNoValue;
};

struct Node {
  enum class Kind : std::uint8_t {
    Compute,    // The arithmetic of `stages`; the last one gives the results.
    Copy,       // The elements of its operand.
    Grow,       // Its base, if any, followed by new bytes.
    WriteBack,  // Its operand's whole value, in an input's buffer. These come last.
  };
  Kind kind = Kind::Compute;
  std::vector<const Statement*> stages;  // More than one only in a fused loop.
  std::vector<Operand> operands;
  std::vector<Result> results;
  bool checks = false;  // Its data may be illegal, as an index out of range is.

  // A loop runs tile by tile, so it may store some elements before it has loaded others. Any other
  // node loads all of its operands first.
  bool is_loop() const {
    return kind == Kind::Compute && results.size() == 1 && stages.back()->op->has(kPointwise);
  }
};

// A function in static single assignment form. It points into the case that it was made from.
struct Graph {
  Dialect dialect = Dialect::Torch;
  int inputs = 0;  // The first so many values, roots and buffers are the caller's blocks.
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Ref> outputs;  // Each argument as the call leaves it, then what is returned.
  std::vector<std::unique_ptr<Statement>> rewritten;  // Stages that are not the case's own.

  bool is_input(ValueId value) const { return value < inputs; }
};

// Calls visit(ValueId&) on every value that the node needs.
template <class AnyNode, class Visit>
void for_each_use(AnyNode& node, Visit visit) {
  for (auto& operand : node.operands) {
    if (operand.reads()) visit(operand.ref.value);
  }
  for (auto& result : node.results) {
    if (result.base != kNoValue) visit(result.base);
  }
}

// The last use of a value that outlives the call.
inline constexpr int kEscapes = std::numeric_limits<int>::max();

// For each value, the position of the last node that defines or needs it, or kEscapes. `counts` says
// which reads to count, given the tensor and whether fusion has moved the read.
template <class Counts>
std::vector<int> last_uses(const Graph& graph, Counts counts) {
  std::vector<int> last(graph.values.size(), -1);
  int position = 0;
  for (const Node& node : graph.nodes) {
    for (const Operand& operand : node.operands) {
      const bool moved = operand.stage + 1 < static_cast<int>(node.stages.size());
      if (operand.reads() && counts(operand.ref, moved)) last[operand.ref.value] = position;
    }
    for (const Result& result : node.results) {
      last[result.ref.value] = position;
      if (result.base != kNoValue) last[result.base] = position;
    }
    ++position;
  }
  for (const Ref& output : graph.outputs) {
    if (counts(output, false)) last[output.value] = kEscapes;
  }
  return last;
}

// Whether the layout's elements are every byte of a block this long.
bool fills(const Layout& layout, std::int64_t bytes);

// Whether they all lie inside it.
bool fits(const Layout& layout, std::int64_t bytes);

// Whether a loop that stores to `stored` may overwrite an element of `loaded`, in the same buffer, before
// it is loaded.
bool races(const Layout& loaded, const Layout& stored);

}  // namespace conform
