#pragma once

#include <vector>

#include "engine/compiler/graph.h"

namespace conform {

// Replaces values by earlier values that a pass has found equal. Equal contents are not enough, because the
// caller also sees buffers: `would_alias` and `would_go_stale` say when a replacement would be visible.
class Replacements {
 public:
  explicit Replacements(const Graph& graph);

  // Whether the replacement would make two tensors that the caller holds share memory.
  bool would_alias(ValueId value, ValueId by) const;

  // Whether the value would be read from an input's buffer after a write-back may have overwritten it.
  bool would_go_stale(ValueId value, ValueId by) const;

  void replace(ValueId value, ValueId by);

  // Visits the nodes in order, after applying the earlier replacements to each. `visit` must replace either
  // all of a node's results, which removes the node, or none.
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
    bool held = false;         // The caller can see it after the call.
    bool overwritten = false;  // An input that is written back.
    int written_to = -1;       // The input that it is written back to.
  };
  std::vector<Facts> facts_;
};

}  // namespace conform
