#include "engine/compiler/passes/replacements.h"

namespace conform {

Replacements::Replacements(const Graph& graph) : facts_(graph.values.size()) {
  for (ValueId value = 0; value < static_cast<ValueId>(facts_.size()); ++value) {
    facts_[value] = {.replacement = value, .held = graph.is_input(value)};
  }
  for (const Ref& output : graph.outputs) facts_[output.value].held = true;
  for (const Node& node : graph.nodes) {
    if (node.kind != Node::Kind::WriteBack) continue;
    const int input = graph.values[node.results[0].ref.value].root;
    facts_[input].overwritten = true;
    facts_[node.operands[0].ref.value].written_to = input;
  }
}

bool Replacements::would_alias(ValueId value, ValueId by) const {
  return facts_[value].held && facts_[by].held;
}

bool Replacements::would_go_stale(ValueId value, ValueId by) const {
  const int destination = facts_[value].written_to;
  return facts_[by].overwritten && destination >= 0 && destination != by;
}

void Replacements::replace(ValueId value, ValueId by) {
  facts_[value].replacement = by;
  facts_[by].held |= facts_[value].held;
}

}  // namespace conform
