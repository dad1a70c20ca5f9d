#include <algorithm>

#include "engine/compiler/passes.h"
#include "engine/compiler/passes/replacements.h"
#include "engine/ops/pointwise.h"

namespace conform {
namespace {

// Matches `x * 1` and `x + 0`. A call with another argument, such as `alpha`, may not be an identity.
bool is_neutral(const Statement& statement, DType dtype) {
  const Formula* formula = statement.op->formula.get();
  // A complex infinity times one is NaN.
  if (formula == nullptr || !formula->identity || is_complex(dtype)) return false;
  const std::vector<Arg>& args = statement.args;
  return args[1].is_scalar() && args[1].as_real() == *formula->identity &&
         std::all_of(args.begin() + 2, args.end(), [](const Arg& arg) { return arg.is(Arg::Kind::Absent); });
}

// Matches `x.copy_(y)` and `x[:] = y`, but not `x[[1, 0]] = y`, whose index reorders elements.
bool is_assignment(const Statement& statement) {
  const auto selects = [](const Arg& item) { return item.is(Arg::Kind::List) || item.is(Arg::Kind::Name); };
  return statement.op->has(kOverwrites) && std::ranges::none_of(statement.args, [&](const Arg& arg) {
           return std::ranges::any_of(arg.items, selects);
         });
}

// The tensor that the node copies, or null. The caller must check that the result has the same dtype and
// shape.
const Ref* copied(const Node& node) {
  if (node.kind == Node::Kind::Copy) return &node.operands[0].ref;
  if (node.stages.size() != 1 || node.results.size() != 1) return nullptr;
  const Ref* source = nullptr;
  for (const Operand& operand : node.operands) {
    if (!operand.reads()) continue;
    if (source != nullptr) return nullptr;
    source = &operand.ref;
  }
  if (source == nullptr) return nullptr;
  const Statement& statement = *node.stages[0];
  const bool copies =
      merely_copies(*statement.op) || is_assignment(statement) || is_neutral(statement, source->layout.dtype);
  return copies ? source : nullptr;
}

}  // namespace

void remove_noops(Graph& graph, const Faults& faults) {
  Replacements replacements(graph);
  replacements.rewrite(graph, [&](const Node& node) {
    const Ref* source = copied(node);
    if (source == nullptr) return;
    const auto& [result, base] = node.results[0];
    const bool same_block = base == kNoValue
                                ? graph.values[source->value].bytes == graph.values[result.value].bytes
                                : source->value == base;
    if (!same_block || source->layout.dtype != result.layout.dtype ||
        source->layout.shape != result.layout.shape || !same_elements(source->layout, result.layout)) {
      return;
    }
    if (replacements.would_alias(result.value, source->value) && !faults.has(Fault::NoopAlias)) return;
    if (replacements.would_go_stale(result.value, source->value) && !faults.has(Fault::LateCopy)) return;
    replacements.replace(result.value, source->value);
  });
}

}  // namespace conform
