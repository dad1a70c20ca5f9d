#include "oracle/verdict/joining.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/eager/interpreter.h"
#include "engine/program/limits.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

void append_shifted(const std::vector<NameId>& names, int shift, std::vector<NameId>& to) {
  for (const NameId name : names) to.push_back(name + shift);
}

void append_shifted(const std::vector<Statement>& statements, int shift, std::vector<Statement>& to) {
  for (Statement statement : statements) {
    for_each_name(statement.args, [&](Arg& arg) { arg.integer += shift; });
    if (statement.out != kNoName) statement.out += shift;
    for (NameId& result : statement.results) {
      if (result != kNoName) result += shift;
    }
    statement.line = 0;
    to.push_back(std::move(statement));
  }
}

Interpreter after_setup(const Case& program, Dialect dialect) {
  Interpreter machine(dialect);
  for (const Input& input : program.inputs) machine.bind_input(input.name, input.value);
  for (const Statement& statement : program.setup) {
    machine.prepare(statement);
    machine.commit(statement);
  }
  return machine;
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

bool any_in_one_block(const Interpreter& machine, const std::vector<NameId>& call) {
  for (std::size_t i = 0; i < call.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (machine.tensor(call[i]).memory == machine.tensor(call[j]).memory) return true;
    }
  }
  return false;
}

// What compilers are known to guard on. Offsets and shared memory are left out: whether they are guarded is
// what a warm-up call tests.
bool same_signature(const Interpreter& machine, const std::vector<NameId>& a, const std::vector<NameId>& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Layout& first = machine.tensor(a[i]).layout;
    const Layout& second = machine.tensor(b[i]).layout;
    if (first.dtype != second.dtype || first.shape != second.shape || first.strides != second.strides) {
      return false;
    }
    for (std::size_t j = 0; j < i; ++j) {
      const auto same_object = [&](const std::vector<NameId>& call) {
        return machine.tensor(call[i]).object == machine.tensor(call[j]).object;
      };
      if (same_object(a) != same_object(b)) return false;
    }
  }
  return true;
}

}  // namespace

bool JoinedCase::has_room_for(const Case& part) const {
  return whole_.names.size() + part.names.size() <= kMaxNames &&
         whole_.inputs.size() + part.inputs.size() <= kMaxKeys &&
         whole_.setup.size() + part.setup.size() <= kMaxLines &&
         whole_.body.size() + part.body.size() < kMaxLines;
}

void JoinedCase::add(const Case& part) {
  if (parts_.empty()) {
    whole_.warmup.resize(part.warmup.size());
    whole_.dynamic = part.dynamic;
    whole_.dialect = part.dialect;
  }
  const auto next = [](const auto& before, const auto& added) {
    return Range{static_cast<int>(before.size()), static_cast<int>(before.size() + added.size())};
  };
  const int shift = static_cast<int>(whole_.names.size());
  // Numbers of one width keep the inputs sorted by name.
  for (const std::string& name : part.names) {
    whole_.names.push_back(fmt::format("p{:04}_{}", parts_.size(), name));
  }
  parts_.push_back(
      {next(whole_.inputs, part.inputs), next(whole_.returns, part.returns), next(whole_.body, part.body)});

  for (const Input& input : part.inputs) whole_.inputs.push_back({input.name + shift, input.value});
  append_shifted(part.setup, shift, whole_.setup);
  append_shifted(part.args, shift, whole_.args);
  for (std::size_t i = 0; i < part.warmup.size(); ++i)
    append_shifted(part.warmup[i], shift, whole_.warmup[i]);
  append_shifted(part.body, shift, whole_.body);
  append_shifted(part.returns, shift, whole_.returns);
}

std::optional<std::size_t> JoinedCase::suspect(const Execution& execution) const {
  const bool by_statement = execution.failed_statement >= 0;
  const int index = by_statement ? execution.failed_statement : execution.failed_input;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Range range = by_statement ? parts_[i].body : parts_[i].inputs;
    if (range.begin <= index && index < range.end) return i;
  }
  return std::nullopt;
}

bool JoinedCase::splits(const Execution& execution) const {
  const auto complete = [&](const Observation& run) {
    return run.returned() && run.inputs.size() == whole_.inputs.size() &&
           run.outputs.size() == whole_.returns.size();
  };
  return execution.failure.empty() && complete(execution.eager) &&
         (execution.compiled.end == Observation::End::NotRun || complete(execution.compiled));
}

Execution JoinedCase::share_of(std::size_t part, const Execution& execution) const {
  return {.eager = share_of(parts_[part], execution.eager),
          .compiled = share_of(parts_[part], execution.compiled),
          .refusal = execution.refusal,
          .unpromised = execution.unpromised,
          .unpromised_aliasing = execution.unpromised_aliasing};
}

Observation JoinedCase::share_of(const Part& part, const Observation& run) const {
  if (!run.returned()) return run;
  Observation share{.end = run.end};
  share.inputs.assign(run.inputs.begin() + part.inputs.begin, run.inputs.begin() + part.inputs.end);
  share.outputs.assign(run.outputs.begin() + part.outputs.begin, run.outputs.begin() + part.outputs.end);
  if (run.output_strides.size() == run.outputs.size()) {
    share.output_strides.assign(run.output_strides.begin() + part.outputs.begin,
                                run.output_strides.begin() + part.outputs.end);
  }
  const auto own_number = [&](int tensor) {
    if (part.inputs.begin <= tensor && tensor < part.inputs.end) return tensor - part.inputs.begin;
    const int output = tensor - static_cast<int>(run.inputs.size());
    if (output < part.outputs.begin || output >= part.outputs.end) return -1;
    return static_cast<int>(share.inputs.size()) + output - part.outputs.begin;
  };
  for (const auto& [first, second] : run.aliases) {
    const std::pair pair{own_number(first), own_number(second)};
    if (pair.first >= 0 && pair.second >= 0) share.aliases.push_back(pair);
  }
  return share;
}

bool is_plain(const Case& program, Dialect dialect) {
  if (program.dynamic || !program.warmup.empty()) return false;
  Interpreter machine = after_setup(program, dialect);
  machine.enter(program.args, program.args);
  try {
    for (const Statement& statement : program.body) {
      const Outcome& outcome = machine.prepare(statement);
      // A count of 0 reads like none, but then a result is empty.
      const auto empty = [](const Effect& effect) { return effect.layout.numel() == 0; };
      if (outcome.count != 0 ||
          (statement.op->has(kDataDependent) && std::ranges::any_of(outcome.effects, empty)))
        return false;
      const auto routine = [&](const Effect& effect) { return only_reorders_a_temporary(machine, effect); };
      if (role_of(statement, dialect) == Role::Metadata && !std::ranges::all_of(outcome.effects, routine)) {
        return false;
      }
      if (statement.out != kNoName) {
        const Layout& out = machine.tensor(statement.out).layout;
        const auto fits = [&](const Effect& effect) { return effect.layout == out; };
        if (!is_contiguous(out) || !std::ranges::all_of(outcome.effects, fits)) return false;
      }
      machine.commit(statement);
    }
  } catch (const Illegal&) {
    return true;  // Nothing comes after it.
  }
  return true;
}

bool changes_layout_of_argument(const Case& program, Dialect dialect) {
  Interpreter machine = after_setup(program, dialect);
  for (std::size_t call = 0; call <= program.warmup.size(); ++call) {
    Interpreter::Scope caller =
        machine.enter(program.args, call < program.warmup.size() ? program.warmup[call] : program.args);
    for (const Statement& statement : program.body) {
      for (const Effect& effect : machine.prepare(statement).effects) {
        if (effect.kind != Effect::Kind::Relayout) continue;
        if (std::ranges::count(caller, machine.tensor(effect.tensor).object) > 0) return true;
      }
      machine.commit(statement);
    }
    machine.leave(std::move(caller));
  }
  return false;
}

std::string packing_class(const Case& program, Dialect dialect) {
  const Interpreter machine = after_setup(program, dialect);
  std::string text = program.dynamic ? "dynamic" : "fixed";
  for (const std::vector<NameId>& call : program.warmup) {
    text += same_signature(machine, call, program.args) ? ", same signature" : ", other signature";
  }
  // The first call is the one that is compiled.
  if (any_in_one_block(machine, program.warmup.empty() ? program.args : program.warmup[0]))
    text += ", aliased";
  return text;
}

}  // namespace conform
