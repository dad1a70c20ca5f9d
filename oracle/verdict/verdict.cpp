#include "oracle/verdict/verdict.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "engine/eager/uses.h"
#include "engine/program/blocks.h"
#include "engine/program/calls.h"
#include "oracle/verdict/baseline.h"
#include "oracle/verdict/comparison.h"
#include "oracle/verdict/gradients.h"
#include "oracle/verdict/promises.h"
#include "oracle/verdict/status.h"
#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

using End = Observation::End;

void set_verdict(Judgement& judgement, Verdict verdict, std::string_view rule) {
  judgement.verdict = verdict;
  judgement.rule = rule;
}

void diverge(Judgement& judgement, Kind kind, Side side) {
  judgement.verdict = Verdict::Diverge;
  judgement.kinds = {kind};
  judgement.side = side;
}

bool died(const Observation& run) { return run.end == End::Crashed || run.end == End::TimedOut; }

bool asks_for_strides(const Case& program, const TargetInfo& target) {
  const std::optional<Known> record = record_for(program, target);
  return program.strides || (record && std::ranges::count(record->kinds, to_string(Kind::Stride)) > 0);
}

// Whether the case is known to be illegal on purpose. An error in both runs is then the expected result, and
// not a mistake by the case's author.
bool is_recorded_as_illegal(const Case& program) {
  return std::ranges::any_of(program.known, [](const auto& record) {
    return std::ranges::count(record.second.differences, "legality: eager") > 0;
  });
}

// The fault that draws.py reports for a tensor that tends to be larger on one side.
constexpr std::string_view kAnotherDistribution = "draws from another distribution";

// Whether the tensor is a gradient whose terms cancel, so that it is little more than their rounding errors.
// With 16-bit floats those are large enough to look like draws.
bool is_mostly_rounding(const Execution& execution, Observed tensor) {
  constexpr double kLeastShare = 0.25;
  return std::ranges::any_of(execution.spreads, [&](const auto& entry) {
    return Observed::gradient(entry.first) == tensor &&
           largest_finite(entry.second) >= kLeastShare * largest_finite(execution.eager.at(tensor));
  });
}

void judge_results(Judgement& judgement, const Rules& rules, Noise& noise, bool strides) {
  const Execution& execution = judgement.execution;
  if (execution.eager.tensors() != execution.compiled.tensors()) {
    return diverge(judgement, Kind::Shape, Side::Neither);
  }
  Comparison comparison = compare_runs(execution, judgement.reference, rules, noise,
                                       strides && rules.unpromised(Rules::Situation::StridesDiffer).empty());
  if (!execution.unpromised_aliasing.empty()) {
    std::erase_if(comparison.differences, [](const Difference& found) { return found.kind == Kind::Alias; });
  }
  std::ranges::copy(compare_gradients(execution, noise), std::back_inserter(comparison.differences));
  std::ranges::copy(compare_autograd(execution), std::back_inserter(comparison.differences));
  bool has_doubtful_gradient = false;
  for (const auto& [tensor, fault] : execution.wrong_draws) {
    if (fault == kAnotherDistribution && is_mostly_rounding(execution, tensor)) {
      has_doubtful_gradient = true;
      continue;
    }
    const Kind kind = tensor.is_gradient() ? Kind::Gradient
                      : tensor.is_input()  ? Kind::Mutation
                                           : Kind::Value;
    comparison.differences.push_back({.kind = kind, .tensor = tensor, .error = fault});
  }
  if (comparison.differences.empty()) {
    judgement.unseen_error = noise.unseen_error();
    // Free draws are unreliable, but they have been compared over many runs.
    const bool only_draws =
        comparison.excused == Reliability::Unreliable && noise.program().settings.random == Randomness::Free;
    if (comparison.excused != Reliability::Exact && !only_draws)
      set_verdict(judgement, Verdict::Undefined, to_string(comparison.excused));
    if (has_doubtful_gradient)
      set_verdict(judgement, Verdict::Undefined, "a random gradient is mostly rounding error");
    return;
  }
  judgement.verdict = Verdict::Diverge;
  judgement.differences = std::move(comparison.differences);
  std::vector<Kind>& kinds = judgement.kinds;
  for (const Difference& difference : judgement.differences) kinds.push_back(difference.kind);
  std::ranges::sort(kinds, is_more_severe);
  kinds.erase(std::unique(kinds.begin(), kinds.end()), kinds.end());
}

void judge_runs(Judgement& judgement, const TargetInfo& target, Noise& noise, bool strides) {
  const Execution& execution = judgement.execution;
  const Observation& eager = execution.eager;
  const Observation& compiled = execution.compiled;

  if (died(eager) || died(compiled)) {
    const End end = died(eager) ? eager.end : compiled.end;
    diverge(judgement, end == End::Crashed ? Kind::Crash : Kind::Timeout,
            died(eager) ? Side::Eager : Side::Static);
  } else if (eager.end == End::NotRun || compiled.end == End::NotRun) {
    if (execution.refusal.empty())
      return set_verdict(judgement, Verdict::Error, "the target ran only one side");
    set_verdict(judgement, Verdict::Refused, execution.refusal);
  } else if (!eager.returned() && !compiled.returned() &&
             (execution.refusal.empty() || eager.raised_in_backward ||
              judgement.reference.status != Reference::Status::Defined)) {
    if (judgement.reference.status == Reference::Status::Defined) {
      if (has_gradients(noise.program())) return;  // Autograd has rules that the engine doesn't know.
      set_verdict(judgement, Verdict::Unsupported, "both sides raise on what the reference accepts");
    } else if (judgement.reference.status == Reference::Status::Unsupported &&
               !is_recorded_as_illegal(noise.program())) {
      set_verdict(judgement, Verdict::Unsupported, "both sides raise on what the reference doesn't model");
    }
  } else if (!execution.refusal.empty()) {
    set_verdict(judgement, Verdict::Refused, execution.refusal);
  } else if (!eager.returned() || !compiled.returned()) {
    diverge(judgement, Kind::Legality, eager.returned() ? Side::Static : Side::Eager);
    judgement.is_stale = eager.raised_in_backward && !compare_gradients(execution, noise).empty();
  } else {
    judge_results(judgement, target.rules, noise, strides);
  }

  if (judgement.verdict != Verdict::Diverge) return;
  if (const std::string rule = unpromised_divergence(noise.program(), judgement, target); !rule.empty())
    withdraw(judgement, Verdict::Refused, rule);
}

// Whether the case has gradients and never runs backward, and backward would raise in eager mode if it did.
bool has_illegal_backward(Case program, const Reference& reference, Target& target) {
  if (program.backward || !has_gradients(program)) return false;
  program.backward = true;
  program.after.clear();
  return target.run(program, reference, {.eager_only = true}).eager.raised_in_backward;
}

// Whether a statement in a block that is skipped would be illegal if it ran.
bool skips_illegal_statement(const Case& program, Target& target) {
  for (int at = 0; at < std::ssize(program.body); ++at) {
    if (!is_conditional(program.body[at]) || std::ranges::any_of(program.body[at].clauses, handles_errors))
      continue;
    Case forced = program;
    forced.body = path_to(program.body, at);
    forced.returns.clear();
    forced.after.clear();
    const Reference reference = evaluate(forced, target.info().dialect);
    if (reference.statement + 1 != std::ssize(forced.body)) continue;
    if (reference.status == Reference::Status::Illegal) return true;
    // The engine doesn't know whether this statement is legal, so eager mode is asked.
    if (reference.status == Reference::Status::Unsupported &&
        target.run(forced, reference, {.eager_only = true}).eager.end == End::Raised)
      return true;
  }
  return false;
}

std::optional<Judgement> diverging_warmup(const Case& program, const Execution& whole,
                                          const TargetInfo& target, const JudgeOptions& options) {
  const auto calls =
      std::min({program.warmup.size(), whole.eager.warmups.size(), whole.compiled.warmups.size()});
  for (int call = 1; std::cmp_less_equal(call, calls); ++call) {
    const Case shorter = up_to_call(program, call);
    Reference reference = evaluate(shorter, target.dialect);
    if (reference.status == Reference::Status::Undefined) continue;
    Judgement judgement = judge_execution(shorter, std::move(reference),
                                          {.eager = whole.eager.warmups[call - 1],
                                           .compiled = whole.compiled.warmups[call - 1],
                                           .unpromised = whole.unpromised,
                                           .unpromised_aliasing = whole.unpromised_aliasing,
                                           .reached = whole.reached},
                                          target, options);
    judgement.warmup = call;
    if (judgement.verdict == Verdict::Diverge) return judgement;
  }
  return std::nullopt;
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 7> kNames = {"agree",       "diverge", "refused",  "undefined",
                                                      "unsupported", "error",   "inherited"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string_view to_string(Kind kind) {
  constexpr std::array<std::string_view, 10> kNames = {"crash", "timeout",  "legality", "shape", "dtype",
                                                       "value", "mutation", "gradient", "alias", "stride"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view to_string(Side side) {
  constexpr std::array<std::string_view, 3> kNames = {"neither", "eager", "static"};
  return kNames[static_cast<std::size_t>(side)];
}

std::string_view to_string(ReferenceMismatch mismatch) {
  constexpr std::array<std::string_view, 8> kNames = {"none",  "eager-raises", "eager-accepts", "eager-dies",
                                                      "shape", "dtype",        "value",         "alias"};
  return kNames[static_cast<std::size_t>(mismatch)];
}

Judgement judge(const Case& program, Target& target, const JudgeOptions& options) {
  Reference reference = evaluate(program, target.info().dialect);
  if (reference.status != Reference::Status::Unsupported || program.framework)
    return judge(program, std::move(reference), target, options);
  const Case attached = for_target(program, target.info());
  return judge(attached, evaluate(attached, target.info().dialect), target, options);
}

Judgement judge(const Case& program, Reference reference, Target& target, const JudgeOptions& options) {
  Judgement judgement{.reference = std::move(reference)};
  const Reference::Status status = judgement.reference.status;
  if (status == Reference::Status::Undefined || status == Reference::Status::TooLarge) {
    set_verdict(judgement, status == Reference::Status::Undefined ? Verdict::Undefined : Verdict::Error,
                judgement.reference.rule);
    return judgement;
  }

  if (status == Reference::Status::Illegal &&
      (judgement.reference.phase == Step::Phase::Setup || judgement.reference.phase == Step::Phase::After)) {
    // No result would be compared.
    set_verdict(judgement, Verdict::Error, judgement.reference.observation.error);
    return judgement;
  }

  if (const std::optional<std::string> why =
          outside_scope(program, target.info().dialect, target.info().scope)) {
    set_verdict(judgement, Verdict::Unsupported, *why);
    return judgement;
  }

  Execution execution = target.run(program, judgement.reference, options.run);
  compare_code(program, judgement.reference, execution, target, options);
  judgement =
      judge_execution(program, std::move(judgement.reference), std::move(execution), target.info(), options);
  if (judgement.side == Side::Static && judgement.kinds.front() == Kind::Legality) {
    if (skips_illegal_statement(program, target)) {
      withdraw(judgement, Verdict::Refused,
               "a compiler may trace a block that is skipped, and that is illegal");
    } else if (has_illegal_backward(program, judgement.reference, target)) {
      withdraw(judgement, Verdict::Refused,
               "a compiler may trace backward ahead, and that raises in eager mode too");
    }
  }
  subtract_baseline({{&program, &judgement}}, target, options);
  return judgement;
}

Judgement judge_execution(const Case& program, Reference reference, Execution execution,
                          const TargetInfo& target, const JudgeOptions& options) {
  Judgement judgement{.reference = std::move(reference), .execution = std::move(execution)};
  if (!judgement.execution.unsupported.empty()) {
    set_verdict(judgement, Verdict::Unsupported, judgement.execution.unsupported);
  } else if (!judgement.execution.failure.empty()) {
    set_verdict(judgement, Verdict::Error, judgement.execution.failure);
  } else {
    Noise noise(program, target.dialect);
    FoundMismatch mismatch = find_mismatch(program, judgement.reference, judgement.execution.eager, noise);
    judgement.mismatch = mismatch.kind;
    judgement.mismatch_tensor = mismatch.tensor;
    judgement.mismatch_description = std::move(mismatch.description);
    noise.forget_unseen_error();  // So far it has judged the engine, and not the compiler.
    if (!options.run.eager_only)
      judge_runs(judgement, target, noise, options.strides || asks_for_strides(program, target));
  }
  if (judgement.verdict != Verdict::Agree && judgement.verdict != Verdict::Undefined) return judgement;
  std::optional<Judgement> earlier = diverging_warmup(program, judgement.execution, target, options);
  return earlier ? std::move(*earlier) : std::move(judgement);
}

void truncate_to_judged_call(Case& program, Judgement& judgement) {
  if (judgement.warmup > 0) program = up_to_call(std::move(program), std::exchange(judgement.warmup, 0));
}

void withdraw(Judgement& judgement, Verdict verdict, std::string_view rule) {
  set_verdict(judgement, verdict, rule);
  judgement.kinds.clear();
  judgement.differences.clear();
  judgement.side = Side::Neither;
  judgement.is_stale = false;
}

Judgement confirm(const Case& program, const Judgement& first, Target& target, JudgeOptions options) {
  options.run.fresh = true;
  const Reference reference = first.warmup > 0 ? evaluate(program, target.info().dialect) : first.reference;
  if (!first.has(Kind::Timeout)) {
    Judgement second = judge(program, reference, target, options);
    if (!second.has(Kind::Timeout)) return second;
  }
  options.run.timeout_factor = kConfirmationTimeoutFactor;
  return judge(program, reference, target, options);
}

std::vector<std::string> kind_names(const Judgement& judgement) {
  std::vector<std::string> names;
  names.reserve(judgement.kinds.size());
  for (const Kind kind : judgement.kinds) names.emplace_back(to_string(kind));
  return names;
}

}  // namespace conform
