#pragma once

#include <vector>

#include "engine/compiler/graph.h"

namespace conform {

// Values that a pass has found equal to earlier ones. Equal contents are not enough to use one for the
// other, because the caller sees buffers: the two questions below say when it would notice.
class Replacements {
 public:
  explicit Replacements(const Graph& graph);

  // Two tensors that the caller holds would come to share memory.
  bool would_alias(ValueId value, ValueId by) const;

  // The value would be read from an input's buffer after that input may have been written back.
  bool would_go_stale(ValueId value, ValueId by) const;

  void replace(ValueId value, ValueId by);

  // Visits the nodes in order, each with the replacements so far made. `visit` replaces all of a node's
  // results or none, and in the first case the node is removed.
  template <class Visit>
  void rewrite(Graph& graph, Visit visit) {
    for (Node& node : graph.nodes) {
      for_each_use(node, [&](ValueId& value) { value = facts_[value].replacement; });
      visit(node);
    }
    for (Ref& output : graph.outputs) output.value = facts_[output.value].replacement;
    std::erase_if(graph.nodes, [&](const Node& node) { return is_replaced(node); });
  }

  bool is_replaced(const Node& node) const {
    const ValueId value = node.results[0].ref.value;
    return facts_[value].replacement != value;
  }

 private:
  struct Facts {
    ValueId replacement = kNoValue;
    bool held = false;         // By the caller, afterwards.
    bool overwritten = false;  // An input that is written back.
    int written_to = -1;       // The input that it is written back to.
  };
  std::vector<Facts> facts_;
};

}  // namespace conform
