#include "reports/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "engine/program/blocks.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"
#include "oracle/verdict/tolerance.h"
#include "reports/results.h"
#include "reports/terminal.h"

namespace conform {
namespace {

using Phase = Step::Phase;

const Statement& statement_of(const Case& program, Phase phase, int index) {
  return statements_in(program, phase)[index];
}

int line_of(const Case& program, Phase phase, int index) {
  const int line = statement_of(program, phase, index).line;
  return line > 0 ? line : index + 1;
}

std::string join_names(const Case& program, const std::vector<NameId>& names) {
  std::vector<std::string_view> words;
  words.reserve(names.size());
  for (const NameId name : names) words.emplace_back(program.names[name]);
  return fmt::format("{}", fmt::join(words, ", "));
}

// "as given", "from line 2 and setup line 1".
std::string origin(const Case& program, const Trace& trace, const Access& access, int before) {
  std::vector<std::string> places;
  for (const int index : writers(trace, access, before)) {
    const Step& step = trace.steps[index];
    const char* phase = step.phase == Phase::Setup    ? "setup "
                        : step.phase == Phase::Warmup ? "warm-up "
                        : step.phase == Phase::After  ? "after "
                                                      : "";
    places.push_back(fmt::format("{}line {}", phase, line_of(program, step.phase, step.statement)));
  }
  if (places.empty()) return access.info.layout.numel() == 0 ? "which is empty" : "as given";
  return fmt::format("as written by {}", fmt::join(places, " and "));
}

using Bindings = std::map<NameId, TensorInfo>;

// The other names in scope that have a byte in common with the tensor.
std::string names_sharing_memory(const Case& program, const Bindings& scope, NameId name,
                                 const TensorInfo& tensor) {
  std::vector<NameId> names;
  for (const auto& [other, info] : scope) {
    if (other != name && info.memory == tensor.memory && overlaps(info.layout, tensor.layout))
      names.push_back(other);
  }
  return join_names(program, names);
}

std::string explain_step(const Case& program, const Trace& trace, int index, Bindings& scope) {
  const Step& step = trace.steps[index];
  if (step.opens_scope) scope.clear();
  for (const Access& access : step.rebound) scope[access.name] = access.info;
  const Statement& statement = statement_of(program, step.phase, step.statement);
  std::string text =
      fmt::format("{:>3}  {}{}\n", line_of(program, step.phase, step.statement),
                  print_statement(statement, program.names),
                  statement.clauses.empty() ? "" : "  # in: " + block_name(statement.clauses.back()));
  for (const Access& read : step.reads) {
    text +=
        fmt::format("       reads {}, {}\n", program.names[read.name], origin(program, trace, read, index));
  }
  for (const Access& write : step.writes) {
    const std::int64_t count = write.touched.empty()
                                   ? write.info.layout.numel()
                                   : std::ssize(write.touched) - std::ranges::count(write.touched, 0);
    text += fmt::format("       writes {} of {}\n", counted(count, "element"), program.names[write.name]);
  }
  for (const Product& product : step.products) {
    const Layout& layout = product.info.layout;
    const std::string shared = names_sharing_memory(program, scope, product.name, product.info);
    text += fmt::format("       {} = {}\n", product.name == kNoName ? "_" : program.names[product.name],
                        show(product.value));
    if (gives_number(statement)) continue;
    text += fmt::format("         strides {}, offset {}; shares memory with {}\n", to_string(layout.strides),
                        layout.offset, shared.empty() ? "nothing" : shared);
  }
  return text;
}

std::string tensor_name(const Case& program, Observed tensor) {
  return (tensor.is_input() ? "input " : "output ") + program.names[variable_of(program, tensor)];
}

constexpr const char* kNotModelled = "the reference engine doesn't model this case";

const char* reference_agrees_with(bool eager, bool compiled) {
  if (eager == compiled)
    return eager ? "the reference engine is close to both runs"
                 : "the reference engine agrees with neither run";
  return eager ? "the reference engine agrees with the eager run"
               : "the reference engine agrees with the compiled run";
}

std::string both_runs_under(const std::string& heading, std::string_view eager, std::string_view compiled) {
  return fmt::format("  {}\n    eager     {}\n    compiled  {}\n", heading, eager, compiled);
}

std::string explain_difference(const Case& program, const Judgement& judgement, const Difference& difference,
                               Dialect dialect) {
  const Observation& reference = judgement.reference.observation;
  const Observation& eager = judgement.execution.eager;
  const Observation& compiled = judgement.execution.compiled;
  const Observed tensor = difference.tensor.value();
  const auto verdict = [&](auto matches) {
    if (judgement.reference.status == Reference::Status::Unsupported) return kNotModelled;
    return reference.returned() ? reference_agrees_with(matches(eager), matches(compiled))
                                : reference_agrees_with(false, false);
  };
  if (difference.kind == Kind::Alias) {
    const ObservedPair pair = difference.alias();
    const auto shares = [&](const Observation& run) { return std::ranges::count(run.aliases, pair) > 0; };
    return fmt::format("  {} and {} share memory only in the {} run; {}\n", tensor_name(program, pair.first),
                       tensor_name(program, pair.second), shares(eager) ? "eager" : "compiled",
                       verdict([&](const Observation& run) { return shares(run) == shares(reference); }));
  }
  if (tensor.is_gradient()) {
    return both_runs_under(tensor_label(program, tensor), show(eager.at(tensor)), show(compiled.at(tensor)));
  }
  if (difference.kind == Kind::Gradient) {
    return both_runs_under(tensor_name(program, tensor), to_string(eager.autograd_of(tensor)),
                           to_string(compiled.autograd_of(tensor)));
  }
  if (difference.kind == Kind::Stride) {
    const int output = tensor.index;
    return fmt::format("  {} has strides {} in eager mode and {} when compiled; {}\n",
                       tensor_name(program, tensor), to_string(eager.output_strides[output]),
                       to_string(compiled.output_strides[output]), verdict([&](const Observation& run) {
                         return run.output_strides[output] == reference.output_strides[output];
                       }));
  }
  const auto matches = [&](const Observation& run) {
    const Array& expected = reference.at(tensor);
    const Array& actual = run.at(tensor);
    const Tolerance tolerance =
        expected.reliability == Reliability::Exact ? Tolerance() : strict_tolerance(expected.dtype, dialect);
    return expected.dtype == actual.dtype && expected.shape == actual.shape &&
           !first_mismatch(expected, actual, tolerance);
  };
  std::string text = tensor_name(program, tensor);
  const Trace& trace = judgement.reference.trace;
  if (trace.observed.contains(tensor)) {
    text += ", " + origin(program, trace, trace.observed.at(tensor), static_cast<int>(trace.steps.size()));
  }
  return both_runs_under(text + "; " + verdict(matches), show(eager.at(tensor)), show(compiled.at(tensor)));
}

std::string explain_divergence(const Case& program, const Judgement& judgement, Dialect dialect) {
  std::string text;
  for (const Difference& difference : judgement.differences)
    text += explain_difference(program, judgement, difference, dialect);
  if (!text.empty()) return text;

  const auto ending = [](const Observation& run) {
    return run.returned() ? "returns" : run.error.substr(0, run.error.find('\n'));
  };
  const Observation::End end = judgement.reference.observation.end;
  const Execution& execution = judgement.execution;
  return both_runs_under(
      judgement.reference.status == Reference::Status::Unsupported || has_gradients(program)
          ? kNotModelled
          : reference_agrees_with(execution.eager.end == end, execution.compiled.end == end),
      ending(execution.eager), ending(execution.compiled));
}

// The first `count` statements. They return what the last of them made or changed, and every earlier result
// that the rest of the program uses. So a wrong value shows in each prefix until its last use.
Case prefix_of(Case program, const Trace& trace, int count) {
  std::set<NameId> needed(program.returns.begin(), program.returns.end());
  for (const Statement& later : std::span(program.body).subspan(count)) {
    for (const NameId name : uses_of(later)) needed.insert(name);
  }
  program.body.resize(count);
  program.after.clear();
  program.returns.clear();
  const auto add = [&](NameId name) {
    if (name != kNoName && std::ranges::count(program.returns, name) == 0) program.returns.push_back(name);
  };
  std::ranges::for_each(program.body.back().results, add);
  for (const Step& step : trace.steps) {
    if (step.phase != Phase::Call || step.statement != count - 1) continue;
    for (const Product& product : step.products) add(product.name);
  }
  for (const Statement& earlier : program.body) {
    for (const NameId name : earlier.results) {
      if (earlier.clauses.empty() && needed.contains(name)) add(name);
    }
  }
  return program;
}

}  // namespace

std::string explain_steps(const Case& program, const Reference& traced) {
  std::string text;
  for (const Input& input : program.inputs) text += describe(program, input);

  const std::vector<Step>& steps = traced.trace.steps;
  std::size_t warmups = 0;
  Bindings scope;
  for (int index = 0; index < std::ssize(steps); ++index) {
    const Step& step = steps[index];
    if (step.opens_scope && step.phase == Phase::Setup) text += "\nsetup\n";
    if (step.opens_scope && step.phase == Phase::Warmup) {
      text += fmt::format("\nwarm-up call f({})\n", join_names(program, program.warmup[warmups++]));
    }
    if (step.opens_scope && step.phase == Phase::After) text += "\nafter the call\n";
    if (step.opens_scope && step.phase == Phase::Call)
      text += fmt::format("\ncall f({})\n", join_names(program, program.args));
    text += explain_step(program, traced.trace, index, scope);
  }
  if (!traced.observation.returned()) {
    if (traced.statement >= 0) {
      text +=
          fmt::format("{:>3}  {}\n", line_of(program, traced.phase, traced.statement),
                      print_statement(statement_of(program, traced.phase, traced.statement), program.names));
    }
    return text + fmt::format("       the reference engine stops: {}\n", traced.observation.error);
  }
  if (!program.returns.empty()) text += fmt::format("     return {}\n", join_names(program, program.returns));
  for (int i = 0; i < std::ssize(program.returns); ++i) {
    const Access& output = traced.trace.observed.at(Observed::output(i));
    text +=
        fmt::format("       {} = {}, {}\n", program.names[output.name], show(traced.observation.outputs[i]),
                    origin(program, traced.trace, output, static_cast<int>(steps.size())));
  }
  return text;
}

std::string explain_verdict(const Case& program, const Judgement& judgement, Dialect dialect) {
  std::string text = headline(judgement) + "\n";
  if (judgement.verdict == Verdict::Diverge) text += explain_divergence(program, judgement, dialect);
  const Execution& execution = judgement.execution;
  for (const Observed tensor : reading_order(execution.eager)) {
    if (!tensor.is_gradient() || !execution.compiled.has(tensor) ||
        (has_wrong_contents(judgement, tensor) && !judgement.is_stale))
      continue;
    const std::string remark = execution.eager.returned() ? "" : fmt::format(", {}", kIfCopiesWereSaved);
    text += both_runs_under(tensor_label(program, tensor), show(execution.eager.at(tensor)) + remark,
                            show(execution.compiled.at(tensor)));
  }
  if (!judgement.mismatch_description.empty())
    text += fmt::format("reference mismatch: {}\n", judgement.mismatch_description);
  return text;
}

std::string explain_first_divergence(const Case& program, const Judgement& judgement, Target& target,
                                     const JudgeOptions& options) {
  // Returning an intermediate tensor can itself cause an aliasing difference. When we are looking for wrong
  // values, such a difference is ignored.
  const bool wrong_values = !is_about_memory_layout(judgement.kinds.front());
  const Dialect dialect = target.info().dialect;
  // The prefix of `agreeing` statements agrees, and that of `diverging` statements diverges. One more than
  // the length stands for the whole program. The prefixes double until one diverges, and are then bisected.
  int agreeing = 0;
  int diverging = static_cast<int>(program.body.size()) + 1;
  std::string found;
  while (agreeing + 1 < diverging) {
    const int count = found.empty() ? std::clamp(2 * agreeing, 1, diverging - 1) : (agreeing + diverging) / 2;
    const Case prefix = prefix_of(program, judgement.reference.trace, count);
    const Judgement early = judge(prefix, evaluate(prefix, dialect, {.trace = true}), target, options);
    if (early.verdict != Verdict::Diverge || (wrong_values && is_about_memory_layout(early.kinds.front()))) {
      agreeing = count;
      continue;
    }
    diverging = count;
    found = fmt::format("The runs first diverge at line {}, `{}`. If the program ends there:\n{}",
                        line_of(program, Phase::Call, count - 1),
                        print_statement(program.body[count - 1], program.names),
                        explain_divergence(prefix, early, dialect));
  }
  if (!found.empty()) return found;
  if (!program.after.empty())
    return "The runs first diverge in the statements after the call: without those, they agree.\n";
  return "The runs first diverge at the return: they agree if the program also returns its last result.\n";
}

}  // namespace conform
