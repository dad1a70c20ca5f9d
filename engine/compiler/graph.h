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
  int buffer = 0;  // Its buffer at run time. Each value has its own until a pass shares them.
};

// A tensor, as a layout in a value. A view therefore needs no node: it is rebuilt from its root's latest
// value.
struct Ref {
  // How the program obtained the tensor. Only planted faults read this, to mishandle views.
  enum class Through : std::uint8_t { Itself, View, DTypeView };

  ValueId value = kNoValue;
  Layout layout;
  Through through = Through::Itself;
};

// One use of a name in a stage. A stage is one statement of a node; a fused loop has several.
struct Operand {
  NameId name = kNoName;
  Ref ref;        // Has no value if only its type is needed, or if an earlier stage computes it.
  int stage = 0;  // The stage that uses it.
  int from = -1;  // The stage that computes it, or -1.

  bool reads() const { return ref.value != kNoValue; }
};

// A new value: `base` with the elements of `ref.layout` replaced. If those elements cover the whole value,
// there is no base.
struct Result {
  Ref ref;
  ValueId base = kNoValue;
};

struct Node {
  enum class Kind : std::uint8_t {
    Compute,    // Runs `stages`. The last stage computes the results.
    Copy,       // Copies the elements of its operand.
    Grow,       // Extends its base, if it has one, with new bytes.
    WriteBack,  // Stores its operand's whole value in an input's buffer. These nodes come last.
  };
  Kind kind = Kind::Compute;
  std::vector<const Statement*> stages;  // More than one only in a fused loop.
  std::vector<Operand> operands;
  std::vector<Result> results;
  bool checks = false;  // It may raise at run time, for example on an index out of range.

  // A loop runs tile by tile, so it may store some elements before it has loaded others. Any other
  // node loads all of its operands first.
  bool is_loop() const {
    return kind == Kind::Compute && results.size() == 1 && stages.back()->op->has(kPointwise);
  }
};

// A function in static single assignment form. It points into the case that it was made from.
struct Graph {
  Dialect dialect = Dialect::Torch;
  int inputs = 0;  // The first `inputs` values, roots and buffers are the caller's blocks.
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<Ref> outputs;  // The final state of each argument, then the returned tensors.
  std::vector<std::unique_ptr<Statement>> rewritten;  // Owns the statements that a fault substituted.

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

// For each value, the position of the last node that defines or needs it, or kEscapes. A read is ignored
// unless `counts(ref, moved)` is true, where `moved` says whether fusion moved the read to a later node.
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

// Whether the layout's elements cover every byte of a block of this size.
bool fills(const Layout& layout, std::int64_t bytes);

// Whether the layout's elements all lie inside a block of this size.
bool fits(const Layout& layout, std::int64_t bytes);

// Whether a loop that stores to `stored` may overwrite an element of `loaded`, in the same buffer, before
// it is loaded.
bool races(const Layout& loaded, const Layout& stored);

}  // namespace conform
