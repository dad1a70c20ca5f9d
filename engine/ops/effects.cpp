#include "engine/ops/effects.h"

#include "engine/ops/call.h"
#include "engine/ops/memory_order.h"
#include "engine/ops/writes.h"

namespace conform {
namespace {

bool writes_values(Role role) { return role == Role::Write || role == Role::Retype; }

// Checks the call against the op's Variant for this dialect, before the op's own functions run.
void check_variant(const Call& call) {
  const Statement& statement = call.statement();
  const Variant& variant = call.variant();
  if ((variant.calls & call_of(statement.form, statement.spelling)) == 0) {
    throw Unsupported(
        fmt::format("{} has no such {}", to_string(call.dialect()), variant.calls == 0 ? "op" : "form"));
  }
  bool first = call.op().formula == nullptr;  // A formula checks its promoted dtype itself.
  if (!first && (variant.quirks & (kNeedsRank | kNeedsElements)) == 0) return;
  for_each_name(statement.args, [&](const Arg& name) {
    const Layout& layout = call.layout(name);
    if ((variant.quirks & kNeedsRank) != 0 && layout.rank() == 0) not_modelled("a 0-d operand");
    if ((variant.quirks & kNeedsElements) != 0 && layout.numel() == 0) not_modelled("an empty operand");
    if (std::exchange(first, false)) call.require_dtype(layout.dtype);
  });
}

// Runs an op that is a view in another dialect but a copy in this one, by applying the view to the operand's
// array.
void copy_views(Call& call, Outcome& outcome) {
  call.pretend_dense();
  call.op().view(call);
  for (const Effect& view : std::exchange(outcome.effects, {})) {
    call.give(gather(call.array(), view.layout.shape, view.layout.strides, view.layout.offset));
  }
}

// Runs the op's kernel. If the statement writes to a tensor, turns the kernel's results into writes.
void run_kernel(Call& call, Role role, Outcome& outcome) {
  const Op& op = call.op();
  if (op.role == Role::View) return copy_views(call, outcome);
  if (!writes_values(role)) return op.kernel(call);

  std::optional<Layout> region;
  if (op.view != nullptr) {
    op.view(call);
    if (!outcome.effects.empty()) region = outcome.effects.front().layout;
    outcome.effects.clear();
  }
  op.kernel(call);
  for (std::size_t i = 0; i < outcome.effects.size(); ++i) {
    const NameId destination = destination_of(call.statement(), i);
    make_write(call, outcome.effects[i], destination,
               region ? *region : call.layout(Arg::of_name(destination)));
  }
}

void check_result_count(const Statement& statement, std::size_t count) {
  if (statement.results.empty() || statement.results.size() == count) return;
  if (statement.op->has(kTuple)) {
    reject(Precondition::Shape, "gives {} tensors, and {} names take them", count, statement.results.size());
  }
  throw Unsupported(fmt::format("gives {} tensors, and {} names take them", count, statement.results.size()));
}

void find_effects(Call& call, Outcome& outcome) {
  const Statement& statement = call.statement();
  const Op& op = call.op();
  const Role role = role_of(statement, call.dialect());
  check_variant(call);

  if (role != Role::Pure && !writes_values(role)) {
    outcome.guesses_layout = op.has(kDependsOnStrides) && !call.info(statement.args[0]).order_known;
    op.view(call);
    if (role == Role::Metadata) {
      if (outcome.effects.empty()) not_modelled("a change of shape in place that has to copy");
      outcome.effects.front().kind = Effect::Kind::Relayout;
    }
  }
  if (outcome.effects.empty() && role != Role::View) {
    run_kernel(call, role, outcome);
    for (std::size_t i = 0; i < outcome.effects.size(); ++i) {
      if (writes_values(role)) {
        check_overlap(call, outcome.effects[i], i, outcome);
      } else {
        lay_out(call, outcome.effects[i]);
      }
    }
  }
  if (role == Role::Pure && statement.form == Form::InPlace) outcome.rebinds = statement.args[0].name();
  check_result_count(statement, outcome.effects.size());
}

}  // namespace

void apply(const Statement& statement, Dialect dialect, Operands& operands, Outcome& outcome) {
  outcome.effects.clear();
  outcome.count = 0;
  outcome.rebinds = kNoName;
  outcome.guesses_layout = false;
  outcome.side_effects = 0;
  outcome.draw.clear();
  if (statement.op->unmodelled) throw Unsupported("the engine has no model of it");
  Call call(statement, dialect, operands, outcome);
  find_effects(call, outcome);
}

std::vector<Array> compute(const Statement& statement, Dialect dialect, Operands& operands,
                           std::int64_t* count) {
  Outcome outcome;
  Call call(statement, dialect, operands, outcome);
  run_kernel(call, role_of(statement, dialect), outcome);
  if (count != nullptr) *count = outcome.count;
  std::vector<Array> values;
  values.reserve(outcome.effects.size());
  for (Effect& effect : outcome.effects) values.push_back(std::move(effect.value));
  return values;
}

}  // namespace conform
