#include "engine/eager/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/eager/control_flow.h"
#include "engine/eager/numbers.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// Describes a statement from its text, without running it.
Analysis::Action action_of(const Statement& statement, Dialect dialect) {
  const Role role = role_of(statement, dialect);
  Analysis::Action action{.role = role == Role::MaybeView ? Role::Pure : role};
  if (statement.form == Form::Out) {
    action.changes = {statement.out};
  } else if (statement.form == Form::InPlace || mutates_operand(role)) {
    for (const NameId name : operands_of({.args = {statement.args[statement.op->destination]}})) {
      action.changes.push_back(name);
    }
  }
  return action;
}

// Describes an unmodelled op from the effects that it had when it ran.
Analysis::Action action_of(const Outcome& outcome) {
  Analysis::Action action;
  for (const Effect& effect : outcome.effects) {
    if (!mutates_tensor(effect.kind)) continue;
    action.role = std::max(action.role, effect.kind == Effect::Kind::Write ? Role::Write : Role::Metadata);
    action.changes.push_back(effect.tensor);
  }
  action.returns_destination = outcome.side_effects == 0;
  return action;
}

void take_snapshots(const Interpreter& machine, const std::vector<NameId>& names,
                    std::vector<Analysis::Snapshot>& snapshots) {
  for (const NameId name : names) {
    try {
      Array value = machine.load(machine.tensor(name));
      value.reliability = Reliability::Exact;
      value.sign_unspecified = false;
      snapshots.push_back({name, std::move(value)});
    } catch (const Undefined&) {
      continue;  // Its value is undefined, for example because its memory may have been reused.
    }
  }
}

// The size and stride of each dimension whose size is not 1, in no particular order.
std::multiset<std::pair<std::int64_t, std::int64_t>> axes_of(const Layout& layout) {
  std::multiset<std::pair<std::int64_t, std::int64_t>> axes;
  for (int dim = 0; dim < layout.rank(); ++dim) {
    if (layout.shape[dim] != 1) axes.emplace(layout.shape[dim], layout.strides[dim]);
  }
  return axes;
}

bool only_reorders_a_temporary(const Interpreter& machine, const Effect& effect) {
  if (effect.kind != Effect::Kind::Relayout) return false;
  const TensorInfo& before = machine.tensor(effect.tensor);
  return before.intermediate && (effect.source == kNoName || effect.source == effect.tensor) &&
         before.layout.offset == effect.layout.offset && before.layout.shape != effect.layout.shape &&
         axes_of(before.layout) == axes_of(effect.layout);
}

void note_layouts(const Interpreter& machine, const Statement& statement, const Outcome& outcome,
                  const Interpreter::Scope& caller, Analysis::Action& action) {
  action.sized_by_data = outcome.count != 0;
  action.reads_number = gives_number(statement) && statement.args[0].is_tensor() && reads_elements(statement);
  for (const Effect& effect : outcome.effects) {
    // A count of 0 also means "no count", so an empty result has to be checked for separately.
    action.sized_by_data |= statement.op->has(kDataDependent) && effect.layout.numel() == 0;
    action.changes_layout |= action.role == Role::Metadata && !only_reorders_a_temporary(machine, effect);
    action.changes_argument_layout |= effect.kind == Effect::Kind::Relayout &&
                                      std::ranges::count(caller, machine.tensor(effect.tensor).object) > 0;
    if (statement.out == kNoName) continue;
    const Layout& out = machine.tensor(statement.out).layout;
    action.has_irregular_out |= !is_contiguous(out) || effect.layout != out;
  }
}

class Renamer {
 public:
  explicit Renamer(Case& program)
      : names_(program.names),
        taken_(names_.begin(), names_.end()),
        current_(names_.size()),
        assigned_(names_.size()) {
    std::iota(current_.begin(), current_.end(), 0);
    for (const Input& input : program.inputs) assigned_[input.name] = true;
  }

  void use(std::vector<NameId>& names) const {
    for (NameId& name : names) name = current_[name];
  }

  void step(Statement& statement) {
    rename_uses(statement, [&](NameId name) { return current_[name]; });
    for (Clause& clause : statement.clauses) {
      if (clause.counter == kNoName) continue;
      assigned_[clause.counter] = true;
      clause.counter = current_[clause.counter];
    }
    for (NameId& result : statement.results) {
      const NameId old = result;
      if (assigned_[old]) result = is_conditional(statement) ? current_[old] : fresh();
      assigned_[old] = true;
      current_[old] = result;
    }
  }

  // `leave` restores the caller's names from a saved `scope`, except for the returned names.
  const std::vector<NameId>& scope() const { return current_; }
  void leave(std::vector<NameId> caller, const std::vector<NameId>& returned) {
    for (const NameId name : returned) caller[name] = current_[name];
    current_ = std::move(caller);
  }

 private:
  NameId fresh() {
    std::size_t number = names_.size();
    while (!taken_.insert(fmt::format("t{}", number)).second) ++number;
    names_.push_back(fmt::format("t{}", number));
    return static_cast<NameId>(names_.size() - 1);
  }

  std::vector<std::string>& names_;
  std::set<std::string> taken_;
  std::vector<NameId> current_;
  std::vector<bool> assigned_;
};

}  // namespace

std::vector<NameId> operands_of(const Statement& statement) {
  std::vector<NameId> names;
  for_each_name(statement.args, [&](const Arg& arg) { names.push_back(arg.name()); });
  if (statement.out != kNoName) names.push_back(statement.out);
  return names;
}

bool uses_results(const Case& program, const Statement& statement) {
  return std::ranges::any_of(statement.results, [&](NameId result) {
    const auto is_user = [&](const Statement& user) { return std::ranges::count(uses_of(user), result) > 0; };
    return std::ranges::count(program.returns, result) > 0 || std::ranges::any_of(program.body, is_user) ||
           std::ranges::any_of(program.after, is_user);
  });
}

Case single_assignment(Case program) {
  Renamer renamer(program);
  for (Statement& statement : program.setup) renamer.step(statement);
  std::map<NameId, State> state;
  for (const auto& [name, place] : program.state) state[renamer.scope()[name]] = place;
  program.state = std::move(state);
  renamer.use(program.args);
  std::vector<NameId> caller = renamer.scope();
  for (std::vector<NameId>& call : program.warmup) renamer.use(call);
  for (Statement& statement : program.between) renamer.step(statement);
  for (Statement& statement : program.body) renamer.step(statement);
  renamer.leave(std::move(caller), program.returns);
  renamer.use(program.returns);
  for (Statement& statement : program.after) renamer.step(statement);
  return program;
}

Analysis::Analysis(const Case& program, Dialect dialect, bool keep_values)
    : program_(single_assignment(program)),
      dialect_(dialect),
      before_call_(program_.names.size()),
      before_(statement_count(program)),
      after_(statement_count(program)),
      views_(program_.names.size()),
      numbers_(number_names(program_)),
      family_(program_.names.size()) {
  std::iota(family_.begin(), family_.end(), 0);
  for (int i = 0; i < statement_count(program_); ++i) {
    actions_.push_back(action_of(statement_at(program_, i), dialect));
  }
  run(keep_values);
  for (const std::vector<NameId>& call : program_.warmup) {
    for (std::size_t i = 0; i < call.size(); ++i) join(call[i], program_.args[i]);
  }
}

void Analysis::run(bool keep_values) {
  Interpreter machine(dialect_);
  machine.prepare_for(program_);
  for (const Input& input : program_.inputs) machine.bind_input(input.name, input.value);
  try {
    run_section(Step::Phase::Setup, machine, {}, keep_values);
    check_assigned(program_.args, machine);
    const Interpreter::Scope caller = machine.enter(program_.args, program_.args);
    for (std::size_t name = 0; name < caller.size(); ++name) {
      if (caller[name] >= 0) before_call_[name] = machine.object(caller[name]);
    }
    run_section(Step::Phase::Call, machine, caller, keep_values);
    check_assigned(program_.returns, machine);
    machine.leave(caller, program_.returns);
    run_section(Step::Phase::After, machine, caller, keep_values);
  } catch (const EngineError&) {
    return;  // `run_section` has marked the statement that raised.
  }
}

void Analysis::run_section(Step::Phase phase, Interpreter& machine, const Interpreter::Scope& caller,
                           bool keep_values) {
  const int first = first_statement(program_, phase);
  int at = 0;
  const auto step = [&] {
    const int i = first + at;
    const Statement& statement = statement_at(program_, i);
    const bool keeps = keep_values && before_[i].empty() && after_[i].empty();
    if (keeps) take_snapshots(machine, operands_of(statement), before_[i]);
    const bool has_raised =
        std::exchange(actions_[i].raises, true);  // It stays set if a `try` catches the error.
    const Outcome& outcome = machine.prepare(statement);
    actions_[i].raises = has_raised;
    record(i, statement, outcome);
    if (phase == Step::Phase::Call) note_layouts(machine, statement, outcome, caller, actions_[i]);
    machine.commit(statement);
    if (!keeps) return;
    take_snapshots(machine, statement.results, after_[i]);
    take_snapshots(machine, actions_[i].changes, after_[i]);
  };
  try {
    run_control_flow(statements_in(program_, phase), machine, at, step);
  } catch (const EngineError&) {
    actions_[first + at].raises = true;
    throw;
  }
}

bool Analysis::depends_on_leaf(NameId name) const {
  std::vector<bool> follows(family_.size());
  for (const Input& input : program_.inputs) {
    if (input.requires_grad) follows[family_[input.name]] = true;
  }
  for (int i = 0; i < statement_count(program_); ++i) {
    const Statement& statement = statement_at(program_, i);
    if (!std::ranges::any_of(operands_of(statement), [&](NameId used) { return follows[family_[used]]; }))
      continue;
    for (const NameId made : statement.results) follows[family_[made]] = !numbers_[made];
    for (const NameId changed : actions_[i].changes) follows[family_[changed]] = true;
  }
  return follows[family_[name]];
}

bool Analysis::has_aliased_arguments(const std::vector<NameId>& call) const {
  std::set<int> memories;
  for (const NameId name : call) memories.insert(before_call_[name].memory);
  return memories.size() < call.size();
}

void Analysis::record(int index, const Statement& statement, const Outcome& outcome) {
  if (statement.op->unmodelled) actions_[index] = action_of(outcome);
  for (std::size_t i = 0; i < outcome.effects.size(); ++i) {
    const Effect& effect = outcome.effects[i];
    if (effect.kind == Effect::Kind::Fresh) continue;
    const bool views = effect.kind == Effect::Kind::View;
    if (actions_[index].changes.empty()) actions_[index].role = Role::View;
    if (effect.source != kNoName) join(effect.source, effect.tensor);
    if (i >= statement.results.size()) continue;
    join(statement.results[i], effect.tensor);
    views_[statement.results[i]] = views || views_[effect.tensor];
  }
}

void Analysis::join(NameId a, NameId b) { std::ranges::replace(family_, int{family_[a]}, int{family_[b]}); }

const Array* Analysis::find(const std::vector<Snapshot>& snapshots, NameId name) {
  const auto found = std::ranges::find(snapshots, name, &Snapshot::name);
  return found == snapshots.end() ? nullptr : &found->value;
}

std::vector<bool> Analysis::slice(const std::vector<NameId>& roots) const {
  const Case& program = program_;
  std::vector<bool> names(family_.size());
  std::vector<bool> families(family_.size());
  const auto need = [&](NameId name) { names[name] = families[family_[name]] = true; };
  std::ranges::for_each(roots, need);
  const auto is_root = [&](const Input& input) { return input.requires_grad && names[input.name]; };
  if (program.backward &&
      (std::ranges::any_of(program.inputs, is_root) || !retained_results(program).empty())) {
    std::ranges::for_each(program.returns, need);
    std::ranges::for_each(program.args, need);
  }

  std::vector<bool> kept(actions_.size());
  // A later call or loop iteration can read what an earlier one wrote, so repeat until nothing changes.
  const bool repeats = !program.warmup.empty() || std::ranges::any_of(program.body, is_conditional);
  for (std::vector<bool> before; before != kept && (before.empty() || repeats);) {
    before = kept;
    for (int i = statement_count(program) - 1; i >= 0; --i) {
      const Statement& statement = statement_at(program, i);
      const bool makes = std::ranges::any_of(statement.results, [&](NameId name) { return names[name]; });
      const bool changes =
          std::ranges::any_of(actions_[i].changes, [&](NameId name) { return families[family_[name]]; });
      if (!makes && !changes && !actions_[i].raises && !is_directive(statement)) continue;
      kept[i] = true;
      std::ranges::for_each(uses_of(statement), need);
    }
  }
  return kept;
}

}  // namespace conform
