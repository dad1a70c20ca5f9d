#include <algorithm>

#include "engine/compiler/passes.h"
#include "engine/compiler/passes/replacements.h"

namespace conform {
namespace {

// The dead-view-write fault: a write through a view looks dead, because the compiler misses that it changes
// the view's base.
void drop_view_writes(Graph& graph) {
  Replacements replacements(graph);
  replacements.rewrite(graph, [&](const Node& node) {
    const auto& [result, base] = node.results[0];
    if (node.results.size() == 1 && base != kNoValue && result.through != Ref::Through::Itself &&
        graph.values[result.value].root >= graph.inputs) {
      replacements.replace(result.value, base);
    }
  });
}

}  // namespace

void remove_dead_code(Graph& graph, const Faults& faults) {
  if (faults.has(Fault::DeadViewWrite)) drop_view_writes(graph);

  std::vector<bool> needed(graph.values.size());
  for (const Ref& output : graph.outputs) needed[output.value] = true;
  const auto is_live = [&](const Node& node) {
    return node.kind == Node::Kind::WriteBack || node.checks ||
           std::ranges::any_of(node.results, [&](const Result& result) { return needed[result.ref.value]; });
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (is_live(*node)) for_each_use(*node, [&](ValueId value) { needed[value] = true; });
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return !is_live(node); });
}

}  // namespace conform
