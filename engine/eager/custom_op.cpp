#include <algorithm>

#include "engine/eager/analysis.h"
#include "engine/eager/unmodelled.h"
#include "engine/tensor/errors.h"

namespace conform {

Outcome run_custom_op(const Statement& statement, const Interpreter& machine) {
  if (machine.dialect() != Dialect::Torch) throw Unsupported("paddle has no such op");
  const CustomOp& op = *statement.op->unmodelled->custom;
  const Case& function = op.function;
  const std::vector<NameId> operands = operands_of(statement);
  Interpreter inner = machine;
  inner.enter(function.args, operands);

  Outcome outcome;
  std::vector<NameId> base(function.names.size(), kNoName);  // For each name, the argument that it aliases.
  for (const NameId name : function.args) base[name] = name;
  for (const Statement& step : function.body) {
    const Outcome& done = inner.prepare(step);
    outcome.guesses_layout |= done.guesses_layout;
    const std::vector<NameId> before = base;
    for (std::size_t i = 0; i < done.effects.size(); ++i) {
      const Effect& effect = done.effects[i];
      const NameId argument = effect.kind == Effect::Kind::Fresh ? kNoName : before[effect.tensor];
      if (argument != kNoName && mutates_tensor(effect.kind) &&
          (effect.kind != Effect::Kind::Write || std::ranges::count(op.writes, argument) == 0))
        throw Undefined("a custom op that changes an argument otherwise than it declares");
      if (i < step.results.size()) base[step.results[i]] = argument;
    }
    inner.commit(step);
  }

  for (const NameId name : function.returns) {
    if (op.backward && !op.writes.empty()) continue;  // The written argument is the result.
    if (base[name] != kNoName) throw Undefined("a custom op that returns an argument's memory");
    const TensorInfo& result = inner.tensor(name);
    outcome.effects.push_back({.layout = result.layout, .value = inner.load(result), .order_known = false});
  }
  for (const NameId name : op.writes) {
    const NameId operand = operands[std::ranges::find(function.args, name) - function.args.begin()];
    const TensorInfo& written = machine.tensor(operand);
    if (self_overlaps(written.layout)) throw Undefined("a write to a self-overlapping tensor");
    outcome.effects.push_back({.kind = Effect::Kind::Write,
                               .tensor = operand,
                               .layout = written.layout,
                               .value = inner.load(written)});
    outcome.side_effects += op.backward ? 0 : 1;
  }
  return outcome;
}

}  // namespace conform
