#include "engine/eager/analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/eager/interpreter.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// What the text alone says of a statement.
Analysis::Action action_of(const Statement& statement, Dialect dialect) {
  const Role role = role_of(statement, dialect);
  Analysis::Action action{.role = role == Role::MaybeView ? Role::Pure : role};
  if (statement.form == Form::Out) {
    action.changes = {statement.out};
  } else if (statement.form == Form::InPlace || role >= Role::Write) {
    for (const NameId name : operands_of({.args = {statement.args[statement.op->destination]}})) {
      action.changes.push_back(name);
    }
  }
  return action;
}

// Of an op that has no record, only the run tells.
Analysis::Action action_of(const Outcome& outcome) {
  Analysis::Action action;
  for (const Effect& effect : outcome.effects) {
    if (effect.kind < Effect::Kind::Write) continue;
    action.role = std::max(action.role, effect.kind == Effect::Kind::Write ? Role::Write : Role::Metadata);
    action.changes.push_back(effect.tensor);
  }
  action.gives_what_it_changes = outcome.side_effects == 0;
  return action;
}

void take_snapshots(const Interpreter& machine, const std::vector<NameId>& names,
                    std::vector<Analysis::Snapshot>& snapshots) {
  for (const NameId name : names) {
    try {
      Array value = machine.load(machine.tensor(name));
      value.doubt = Doubt::Exact;
      value.signless = false;
      snapshots.push_back({name, std::move(value)});
    } catch (const Undefined&) {
      continue;  // Its memory is spoiled.
    }
  }
}

// The size and stride of each dimension that is stepped along, in no particular order.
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
  for (const Effect& effect : outcome.effects) {
    // A count of 0 reads like none, but then a result is empty.
    action.sized_by_data |= statement.op->has(kDataDependent) && effect.layout.numel() == 0;
    action.relayouts |= action.role == Role::Metadata && !only_reorders_a_temporary(machine, effect);
    action.relayouts_argument |= effect.kind == Effect::Kind::Relayout &&
                                 std::ranges::count(caller, machine.tensor(effect.tensor).object) > 0;
    if (statement.out == kNoName) continue;
    const Layout& out = machine.tensor(statement.out).layout;
    action.awkward_out |= !is_contiguous(out) || effect.layout != out;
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
    for_each_name(statement.args, [&](Arg& arg) { arg.integer = current_[arg.name()]; });
    if (statement.out != kNoName) statement.out = current_[statement.out];
    for (NameId& result : statement.results) {
      const NameId old = result;
      if (assigned_[old]) result = fresh();
      assigned_[old] = true;
      current_[old] = result;
    }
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
    return std::ranges::count(program.returns, result) > 0 ||
           std::ranges::any_of(program.body, [&](const Statement& user) {
             return std::ranges::count(operands_of(user), result) > 0;
           });
  });
}

Case single_assignment(Case program) {
  Renamer renamer(program);
  for (Statement& statement : program.setup) renamer.step(statement);
  renamer.use(program.args);
  for (std::vector<NameId>& call : program.warmup) renamer.use(call);
  for (Statement& statement : program.body) renamer.step(statement);
  renamer.use(program.returns);
  return program;
}

Analysis::Analysis(const Case& program, Dialect dialect, bool keep_values)
    : program_(single_assignment(program)),
      dialect_(dialect),
      before_call_(program_.names.size()),
      before_(statement_count(program)),
      after_(statement_count(program)),
      views_(program_.names.size()),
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
  machine.fall_back_on(program_.framework.get());
  Interpreter::Scope caller;
  for (const Input& input : program_.inputs) machine.bind_input(input.name, input.value);
  for (int i = 0;; ++i) {
    if (i == std::ssize(program_.setup)) {
      caller = machine.enter(program_.args, program_.args);
      for (std::size_t name = 0; name < caller.size(); ++name) {
        if (caller[name] >= 0) before_call_[name] = machine.object(caller[name]);
      }
    }
    if (i == statement_count(program_)) return;
    const Statement& statement = statement_at(program_, i);
    if (keep_values) take_snapshots(machine, operands_of(statement), before_[i]);
    try {
      const Outcome& outcome = machine.prepare(statement);
      record(i, statement, outcome);
      if (i >= std::ssize(program_.setup)) note_layouts(machine, statement, outcome, caller, actions_[i]);
      machine.commit(statement);
    } catch (const EngineError&) {
      actions_[i].raises = true;
      return;
    }
    if (!keep_values) continue;
    take_snapshots(machine, statement.results, after_[i]);
    take_snapshots(machine, actions_[i].changes, after_[i]);
  }
}

void Analysis::record(int index, const Statement& statement, const Outcome& outcome) {
  if (statement.op->called) actions_[index] = action_of(outcome);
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
  for (const NameId root : roots) need(root);

  std::vector<bool> kept(actions_.size());
  // What a warm-up call writes last, the next call reads first.
  for (std::size_t call = 0; call <= program.warmup.size(); ++call) {
    for (int i = statement_count(program) - 1; i >= 0; --i) {
      const Statement& statement = statement_at(program, i);
      const bool makes = std::ranges::any_of(statement.results, [&](NameId name) { return names[name]; });
      const bool changes =
          std::ranges::any_of(actions_[i].changes, [&](NameId name) { return families[family_[name]]; });
      if (!makes && !changes && !actions_[i].raises) continue;
      kept[i] = true;
      for (const NameId operand : operands_of(statement)) need(operand);
    }
  }
  return kept;
}

}  // namespace conform
