#include "oracle/verdict/joining.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/call_settings.h"
#include "engine/program/printer.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

void append_shifted(const std::vector<NameId>& names, int shift, std::vector<NameId>& to) {
  for (const NameId name : names) to.push_back(name + shift);
}

void append_shifted(const std::vector<Statement>& statements, int shift, std::vector<Statement>& to) {
  const int first_id = unused_clause_id(to);
  for (Statement statement : statements) {
    rename_all(statement, [&](NameId name) { return name + shift; });
    for (Clause& clause : statement.clauses) clause.id += first_id;
    statement.line = 0;
    to.push_back(std::move(statement));
  }
}

std::map<int, Array> by_own_input(const std::map<int, Array>& arrays, int begin, int end) {
  std::map<int, Array> own;
  for (auto entry = arrays.lower_bound(begin); entry != arrays.lower_bound(end); ++entry)
    own[entry->first - begin] = entry->second;
  return own;
}

// Only the first call matters, because that is the one that the compiler traces.
bool is_traced_with_aliases(const Analysis& analysis) {
  const Case& program = analysis.program();
  return analysis.has_aliased_arguments(program.warmup.empty() ? program.args : program.warmup[0]);
}

// Whether two calls agree in everything that compilers are known to guard on. Offsets and shared memory are
// ignored, because the purpose of a warm-up call is to test whether those are guarded.
bool same_signature(const Analysis& analysis, const std::vector<NameId>& a, const std::vector<NameId>& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Layout& first = analysis.before_call(a[i]).layout;
    const Layout& second = analysis.before_call(b[i]).layout;
    if (first.dtype != second.dtype || first.shape != second.shape || first.strides != second.strides) {
      return false;
    }
    for (std::size_t j = 0; j < i; ++j) {
      const auto same_object = [&](const std::vector<NameId>& call) {
        return analysis.before_call(call[i]).object == analysis.before_call(call[j]).object;
      };
      if (same_object(a) != same_object(b)) return false;
    }
  }
  return true;
}

}  // namespace

bool JoinedCase::has_room_for(const Case& part) const {
  const CustomOps ours = uses_only_basic_features(part) ? CustomOps() : custom_ops_of(whole_);
  for (const auto& [name, op] : ours.empty() ? CustomOps() : custom_ops_of(part)) {
    if (ours.contains(name) && print_custom_op(*ours.at(name)) != print_custom_op(*op)) return false;
  }
  return whole_.names.size() + part.names.size() <= kMaxNames &&
         whole_.inputs.size() + part.inputs.size() <= kMaxKeys &&
         whole_.setup.size() + part.setup.size() <= kMaxLines &&
         whole_.after.size() + part.after.size() <= kMaxLines &&
         whole_.body.size() + part.body.size() < kMaxLines;
}

void JoinedCase::add(const Case& part) {
  if (parts_.empty()) {
    whole_.warmup.resize(part.warmup.size());
    whole_.dynamic = part.dynamic;
    whole_.threads = part.threads;
    whole_.backward = part.backward;
    whole_.settings = part.settings;
    whole_.options = part.options;
    whole_.dialect = part.dialect;
  }
  if (part.framework) whole_.framework = part.framework;
  const auto next = [](const auto& before, const auto& added) {
    return Range{static_cast<int>(before.size()), static_cast<int>(before.size() + added.size())};
  };
  const int shift = static_cast<int>(whole_.names.size());
  // Padding the number to a fixed width keeps the inputs sorted by name.
  for (const std::string& name : part.names) {
    whole_.names.push_back(fmt::format("p{:04}_{}", parts_.size(), name));
  }
  parts_.push_back(
      {next(whole_.inputs, part.inputs), next(whole_.returns, part.returns), next(whole_.body, part.body)});

  for (const Input& input : part.inputs) whole_.inputs.emplace_back(input).name += shift;
  for (const auto& [name, place] : part.state) whole_.state[name + shift] = place;
  append_shifted(part.setup, shift, whole_.setup);
  append_shifted(part.args, shift, whole_.args);
  for (std::size_t i = 0; i < part.warmup.size(); ++i)
    append_shifted(part.warmup[i], shift, whole_.warmup[i]);
  append_shifted(part.body, shift, whole_.body);
  append_shifted(part.returns, shift, whole_.returns);
  append_shifted(part.after, shift, whole_.after);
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
    const auto has_all = [&](const Observation& call) {
      return call.inputs.size() == whole_.inputs.size() && call.outputs.size() == whole_.returns.size();
    };
    return run.returned() && has_all(run) && std::ranges::all_of(run.warmups, has_all);
  };
  return execution.failure.empty() && complete(execution.eager) &&
         (execution.compiled.end == Observation::End::NotRun || complete(execution.compiled));
}

Execution JoinedCase::share_of(std::size_t part, const Execution& execution) const {
  return {.eager = share_of(parts_[part], execution.eager),
          .compiled = share_of(parts_[part], execution.compiled),
          .refusal = execution.refusal,
          .unpromised = execution.unpromised,
          .unpromised_aliasing = execution.unpromised_aliasing,
          .ran_unchanged = execution.ran_unchanged,
          .spreads = by_own_input(execution.spreads, parts_[part].inputs.begin, parts_[part].inputs.end),
          // If the pack's code differs, any of its parts may be the reason.
          .reached = execution.reached == false ? execution.reached : std::nullopt};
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
  const auto own = [&](Observed tensor) -> std::optional<Observed> {
    const Range range = tensor.is_input() ? part.inputs : part.outputs;
    if (tensor.index < range.begin || tensor.index >= range.end) return std::nullopt;
    return Observed{tensor.place, tensor.index - range.begin};
  };
  for (const auto& [first, second] : run.aliases) {
    if (const auto a = own(first), b = own(second); a && b) share.aliases.emplace_back(*a, *b);
  }
  for (const auto& [tensor, autograd] : run.autograd) {
    if (const auto ours = own(tensor)) share.autograd[*ours] = autograd;
  }
  share.gradients = by_own_input(run.gradients, part.inputs.begin, part.inputs.end);
  for (const Observation& call : run.warmups) share.warmups.push_back(share_of(part, call));
  return share;
}

bool can_bypass_front_end(const Analysis& analysis) {
  for (int i = 0; i < statement_count(analysis.program()); ++i) {
    const Analysis::Action& action = analysis.action(i);
    if (action.sized_by_data || action.has_irregular_out || action.changes_layout) return false;
  }
  const Case& program = analysis.program();
  return !program.dynamic && program.warmup.empty() && program.fullgraph && constructs_of(program).empty() &&
         std::ranges::all_of(program.body, is_top_level_tensor_op);
}

bool can_be_packed(const Analysis& analysis) {
  const auto depends_on_data = [](const Clause& clause) {
    return std::ranges::any_of(clause.args, &Arg::is_tensor);
  };
  for (int i = 0; i < statement_count(analysis.program()); ++i) {
    const Analysis::Action& action = analysis.action(i);
    if (action.raises || action.changes_argument_layout || action.reads_number ||
        std::ranges::any_of(statement_at(analysis.program(), i).clauses, depends_on_data))
      return false;
  }
  const Case& program = analysis.program();
  return program.fullgraph && !program.race && constructs_can_be_packed(program) &&
         !(has_gradients(program) && is_traced_with_aliases(analysis));
}

std::string packing_class(const Analysis& analysis) {
  const Case& program = analysis.program();
  std::string text = program.dynamic ? "dynamic" : "fixed";
  for (const Condition& condition : conditions_of(program)) text += fmt::format(", {}", condition.word);
  for (const auto& [key, value] : print_call_settings(program.settings))
    text += fmt::format(", {}: {}", key, value);
  if (program.threads > 1) text += fmt::format(", {} threads", program.threads);
  if (!program.after.empty()) text += ", after";  // Writes after the call may make backward raise.
  for (const auto& [key, value] : program.options) text += fmt::format(", {}={}", key, value);
  for (const std::vector<NameId>& call : program.warmup) {
    text += same_signature(analysis, call, program.args) ? ", same signature" : ", other signature";
  }
  if (is_traced_with_aliases(analysis)) text += ", aliased";
  return text;
}

}  // namespace conform
