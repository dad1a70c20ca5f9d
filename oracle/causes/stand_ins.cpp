#include "oracle/causes/stand_ins.h"

#include <algorithm>
#include <utility>

#include "engine/eager/analysis.h"
#include "engine/eager/interpreter.h"
#include "engine/ops/call.h"

namespace conform {
namespace {

struct StandIn : Op {
  Layout operand;
  std::vector<Effect> effects;
};

const StandIn& stand_in_of(const Call& call) { return static_cast<const StandIn&>(call.op()); }

void give_recorded_values(Call& call) {
  for (const Effect& effect : stand_in_of(call).effects)
    call.give(call.has_data() ? effect.value : call.make(effect.value.dtype, effect.value.shape));
}

void give_recorded_views(Call& call) {
  if (call.layout() != stand_in_of(call).operand) not_modelled("a view of a tensor that lies elsewhere");
  for (const Effect& effect : stand_in_of(call).effects)
    effect.kind == Effect::Kind::Same ? call.give_same() : void(call.give_view(effect.layout));
}

std::optional<Statement> stand_in_for(const Statement& statement, const std::vector<Effect>& effects,
                                      const Interpreter& machine) {
  using enum Effect::Kind;
  // The built-in compiler has no lazy conjugation or negation, so every fault would seem to lose them.
  if (statement.op->unmodelled->custom || effects.empty() || effects[0].signs.any()) return std::nullopt;
  const Effect& first = effects[0];
  const bool changes = mutates_tensor(first.kind);
  const auto is_like_first = [&](const Effect& effect) {
    const bool is_empty_part = first.kind == View && effect.layout.numel() == 0;
    return is_empty_part || (effect.kind == first.kind && effect.tensor == first.tensor);
  };
  if (!std::ranges::all_of(effects, is_like_first)) return std::nullopt;

  auto op = std::make_shared<StandIn>();
  op->name = kStandIn;
  op->effects = effects;
  op->traits = changes ? 0 : kTuple;
  op->torch =
      op->paddle = {.calls = kEveryForm | kInPlaceFunction, .quirks = first.kind == Rebind ? kRetypes : 0};
  if (first.kind == View || first.kind == Same || first.kind == Relayout) {
    op->role = Role::View;
    op->view = give_recorded_views;
    op->paddle.quirks = kCheckedView;
  } else {
    op->kernel = give_recorded_values;
  }
  Statement stand_in{op.get(), changes ? Form::InPlace : Form::Plain, Spelling::Function};
  if (first.tensor != kNoName) {
    op->operand = machine.tensor(first.tensor).layout;
    op->parameters = {{Parameter::Type::Tensor, "input"}};
    stand_in.args = {Arg::of_name(first.tensor)};
  }
  stand_in.results = statement.results;
  stand_in.own_op = std::move(op);
  return stand_in;
}

// The framework describes a write as two effects: the op returns a tensor, and it changes its destination.
// Some ops with `out=` return a copy of the destination, which needs a second stand-in.
std::vector<std::optional<Statement>> stand_ins_for(Statement statement, const Outcome& outcome,
                                                    const Interpreter& machine) {
  const std::vector<Effect>& effects = outcome.effects;
  if (outcome.side_effects != 1 || outcome.results() > 1) return {stand_in_for(statement, effects, machine)};
  if (statement.results.empty() || effects[0].tensor == effects.back().tensor)
    return {stand_in_for(statement, {effects.back()}, machine)};
  if (!has_out(statement)) return {std::nullopt};
  const std::optional<Statement> result = stand_in_for(statement, {effects[0]}, machine);
  statement.results.clear();
  return {result, stand_in_for(statement, {effects.back()}, machine)};
}

}  // namespace

std::optional<Case> with_stand_ins(Case program, Dialect dialect) {
  Interpreter machine(dialect);
  machine.prepare_for(program);
  for (const Input& input : program.inputs) machine.bind_input(input.name, input.value);
  const auto replace = [&](std::vector<Statement>& statements) {
    for (const Statement& statement : std::exchange(statements, {})) {
      const Outcome& outcome = machine.prepare(statement);
      if (!statement.op->unmodelled) {
        statements.push_back(statement);
      } else {
        for (const std::optional<Statement>& stand_in : stand_ins_for(statement, outcome, machine)) {
          if (!stand_in) not_modelled("what it does");
          statements.push_back(*stand_in);
        }
      }
      machine.commit(statement);
    }
  };
  try {
    replace(program.setup);
    Interpreter::Scope caller = machine.enter(program.args, program.args);
    replace(program.body);
    machine.leave(std::move(caller), program.returns);
    replace(program.after);
  } catch (const EngineError&) {
    return std::nullopt;
  }
  return has_unmodelled_op_or_dtype(program) ? std::nullopt : std::optional(std::move(program));
}

}  // namespace conform
