#include <algorithm>
#include <array>

#include "engine/compiler/passes.h"
#include "engine/compiler/passes/replacements.h"

namespace conform {
namespace {

// An op that gives the elements of one operand, if the result has that operand's dtype and shape.
struct Identity {
  std::string_view op;
  int source = 0;   // The parameter whose elements it gives,
  int scalar = -1;  // provided that this parameter, if any,
  int neutral = 0;  // is this number.
};
constexpr auto kIdentities = std::to_array<Identity>({
    {"clone"},
    {"contiguous"},
    {"to"},
    {"repeat"},
    {"copy_", 1},
    {"setitem", 2},
    {"add", 0, 1, 0},
    {"sub", 0, 1, 0},
    {"mul", 0, 1, 1},
    {"pow", 0, 1, 1},
});

bool is_number(const Arg& arg, int number) {
  return arg.is(Arg::Kind::Float) ? arg.real == number : arg.is_scalar() && arg.integer == number;
}

// A list may reorder elements, as in `x[[1, 0]] = y`, and a further scalar may scale them.
bool has_side_arguments(const Statement& statement, const Identity& identity) {
  for (int i = 1; i < static_cast<int>(statement.args.size()); ++i) {
    const Arg& arg = statement.args[i];
    if (i == identity.source || i == identity.scalar) continue;
    const auto selects = [](const Arg& item) { return item.is(Arg::Kind::List) || item.is(Arg::Kind::Name); };
    if (arg.is_scalar() || std::any_of(arg.items.begin(), arg.items.end(), selects)) return true;
  }
  return false;
}

// The tensor whose elements the node merely copies, if there is one.
const Ref* copied(const Node& node) {
  if (node.kind == Node::Kind::Copy) return &node.operands[0].ref;
  if (node.stages.size() != 1 || node.results.size() != 1) return nullptr;
  const Statement& statement = *node.stages[0];
  const auto* identity = std::ranges::find(kIdentities, statement.op->name, &Identity::op);
  if (identity == kIdentities.end() || has_side_arguments(statement, *identity)) return nullptr;
  const Arg& source = statement.args[identity->source];
  if (!source.is(Arg::Kind::Name)) return nullptr;
  const Operand& operand = *std::ranges::find(node.operands, source.name(), &Operand::name);
  if (identity->scalar >= 0) {
    // A complex infinity times one is NaN.
    if (is_complex(operand.ref.layout.dtype)) return nullptr;
    if (!is_number(statement.args[identity->scalar], identity->neutral)) return nullptr;
  }
  return operand.reads() ? &operand.ref : nullptr;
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
