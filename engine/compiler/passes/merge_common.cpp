#include <algorithm>
#include <bit>

#include "engine/compiler/passes.h"
#include "engine/compiler/passes/replacements.h"

namespace conform {
namespace {

// Names always compare equal here, because `same_node` compares the operands that they refer to.
bool same_argument(const Arg& a, const Arg& b) {
  if (a.kind != b.kind) return false;
  return a.is(Arg::Kind::Name) ||
         (a.integer == b.integer &&
          std::bit_cast<std::int64_t>(a.real) == std::bit_cast<std::int64_t>(b.real) &&
          std::ranges::equal(a.items, b.items, same_argument));
}

// The spelling matters, because Paddle's operators and functions handle scalars differently.
bool same_call(const Statement* a, const Statement* b) {
  return a->op == b->op && a->form == b->form && a->spelling == b->spelling &&
         std::ranges::equal(a->args, b->args, same_argument);
}

bool same_node(const Graph& graph, const Node& a, const Node& b, const Faults& faults) {
  if (b.kind != Node::Kind::Compute || !std::ranges::equal(a.stages, b.stages, same_call)) return false;
  const bool by_root =
      faults.has(Fault::CseAcrossWrite) && role_of(*a.stages[0], graph.dialect) == Role::Pure;
  const auto same_operand = [&](const Operand& x, const Operand& y) {
    if (x.from != y.from || x.ref.layout != y.ref.layout) return false;
    if (by_root && x.reads() && y.reads())
      return graph.values[x.ref.value].root == graph.values[y.ref.value].root;
    return x.ref.value == y.ref.value;
  };
  const auto same_result = [](const Result& x, const Result& y) {
    return x.base == y.base && x.ref.layout == y.ref.layout;
  };
  return std::ranges::equal(a.operands, b.operands, same_operand) &&
         std::ranges::equal(a.results, b.results, same_result);
}

}  // namespace

void merge_common(Graph& graph, const Faults& faults) {
  Replacements replacements(graph);
  const auto separate = [&](const Result& later, const Result& earlier) {
    return !replacements.would_alias(later.ref.value, earlier.ref.value) || faults.has(Fault::MergedResults);
  };
  replacements.rewrite(graph, [&](const Node& node) {
    for (const Node* earlier = graph.nodes.data(); earlier != &node; ++earlier) {
      if (!same_node(graph, *earlier, node, faults) || replacements.is_replaced(*earlier)) continue;
      if (!std::ranges::equal(node.results, earlier->results, separate)) continue;
      for (std::size_t i = 0; i < node.results.size(); ++i) {
        replacements.replace(node.results[i].ref.value, earlier->results[i].ref.value);
      }
      return;
    }
  });
}

}  // namespace conform
