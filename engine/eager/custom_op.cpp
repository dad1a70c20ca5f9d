#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/eager/analysis.h"
#include "engine/eager/unmodelled.h"
#include "engine/tensor/errors.h"

namespace conform {

namespace {

// Runs the body, whose arguments `inner` has bound. Returns, for each name, the argument that it aliases.
std::vector<NameId> run_body(const CustomOp& op, Interpreter& inner, Outcome& outcome) {
  const Case& function = op.function;
  std::vector<NameId> base(function.names.size(), kNoName);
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
  return base;
}

// The framework computes the result, but only the engine can tell whether the body is defined. So it runs the
// body on each sample that `vmap` takes.
Outcome run_transformed(const Statement& statement, const Interpreter& machine, Framework& framework) {
  constexpr std::int64_t kMostSamples = 256;
  const CustomOp& op = *statement.op->unmodelled->custom;
  const std::vector<NameId> operands = operands_of(statement);
  const Array batch = machine.load(machine.tensor(operands[0]));
  Dims shape = batch.shape;
  std::int64_t samples = 1;
  for (const Transform transform : op.transforms) {
    if (transform != Transform::Vmap) continue;
    if (shape.empty()) throw Unsupported("vmap has no dimension to map over");
    samples *= shape[0];
    shape.erase(0);
  }
  if (samples > kMostSamples)
    throw TooLarge(fmt::format("vmap takes more than the limit of {} samples", kMostSamples));
  Outcome checked;
  Reliability reliability = Reliability::Exact;
  std::optional<DType> primal;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    Interpreter inner = machine;
    inner.forbid_draws();
    inner.enter(op.function.args, operands);
    inner.bind_input(op.function.args[0],
                     gather(batch, shape, contiguous_strides(shape), sample * numel(shape)));
    run_body(op, inner, checked);
    const Array result = inner.load(inner.tensor(op.function.returns[0]));
    reliability = least_reliable(reliability, result.reliability);
    primal = result.dtype;
  }
  Outcome outcome = ask_framework(statement, machine, framework);
  outcome.guesses_layout |= checked.guesses_layout;
  for (Effect& effect : outcome.effects) {
    Array& value = effect.value;
    // Eager mode sometimes gives a tangent a wider dtype than its primal, and a compiler need not copy that.
    if (primal && value.dtype != *primal && std::ranges::count(op.transforms, Transform::Grad) == 0)
      throw Undefined("a tangent whose dtype is not that of its primal");
    // Where a derivative is NaN or infinite, there is none to get wrong.
    if (is_unreliable(reliability) || !all_finite(value)) value.reliability = Reliability::Unreliable;
    effect.order_known = false;
  }
  return outcome;
}

}  // namespace

Outcome run_custom_op(const Statement& statement, const Interpreter& machine, Framework* framework) {
  if (statement.op->in(machine.dialect()).calls == 0) throw Unsupported("paddle has no such op");
  const CustomOp& op = *statement.op->unmodelled->custom;
  if (!op.transforms.empty()) {
    if (framework == nullptr) throw Unsupported("the engine has no model of it");
    return run_transformed(statement, machine, *framework);
  }
  // Eager mode casts inside such an op, and compiled code calls it with autocast off.
  if (op.is_opaque() && machine.context().autocast) throw Undefined("a custom op under autocast");
  const Case& function = op.function;
  const std::vector<NameId> operands = operands_of(statement);
  Interpreter inner = machine;
  inner.forbid_draws();
  inner.enter(function.args, operands);
  Outcome outcome;
  const std::vector<NameId> base = run_body(op, inner, outcome);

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
