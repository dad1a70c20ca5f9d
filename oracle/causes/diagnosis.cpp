#include "oracle/causes/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/constructs.h"
#include "oracle/causes/attribution.h"
#include "oracle/causes/blame.h"
#include "oracle/causes/simulated_bugs.h"
#include "oracle/causes/variations.h"

namespace conform {
namespace {

// A longer case is not really minimal and would have too many variations, so it is not varied.
constexpr std::size_t kLongestVaried = 8;

PackOptions packing(const TargetInfo& target, const DiagnosisOptions& options) {
  PackOptions packing{.judge = options.judge, .size = options.fast ? target.pack : 1, .stop = [&] {
                        return options.limit.is_up();
                      }};
  packing.judge.run.fast_paths = packing.judge.run.cached = options.fast;
  return packing;
}

// The known cause that matches the reduced case and leaves no difference unexplained, or null.
const Cause* repeated_cause(const Reduction& reduced, Target& target, const DiagnosisOptions& options,
                            int& compiles) {
  Divergence divergence{reduced.program, reduced.judgement, {reduced.difference}};
  compiles += attribute(std::array{&divergence}, options.known, target, packing(target.info(), options));
  if (!divergence.open.empty()) return nullptr;
  return &*std::ranges::find(options.known, *divergence.matched_causes.begin(), &Cause::id);
}

// Whether the variation still shows this bug. A swapped-in op may trigger another known bug, which doesn't
// count.
bool survives(const Cause& cause, const Variation& variation, Dialect dialect,
              const std::vector<std::string>& found) {
  return std::ranges::any_of(differences_of(variation.judgement), [&](const Difference& difference) {
    const auto is_of = [&](const std::vector<std::string>& faults) {
      return !explaining_fault(variation.program, dialect, variation.judgement, difference, faults).empty();
    };
    if (!cause.simulation.fault.empty() && is_of({cause.simulation.fault})) return true;
    const Symptom ours = cause.patterns[0].symptom;
    const Symptom theirs = symptom_of(difference);
    return (ours == theirs || (is_silent(ours) && is_silent(theirs))) && !is_of(found);
  });
}

// A step becomes a wildcard if the bug survives at least two, and at least half, of the swaps of its op.
void generalize(Cause& cause, const std::vector<Variation>& variations, Dialect dialect,
                const std::vector<std::string>& found) {
  std::vector<Pattern::Step>& steps = cause.patterns[0].steps;
  std::vector<int> survived(steps.size());
  for (const Variation& variation : variations) {
    if (variation.step == Variation::kAlone || !survives(cause, variation, dialect, found)) continue;
    const Pattern varied = pattern_of(Analysis(variation.program, dialect, true), variation.judgement, {});
    for (int at = 0; at < std::ssize(steps); ++at) {
      if (variation.step >= 0 && variation.step != at) continue;
      survived[at] += variation.step == at ? 1 : 0;
      steps[at].ops.insert(*varied.steps[at].ops.begin());
      std::erase_if(steps[at].traits,
                    [&](const std::string& trait) { return !varied.steps[at].traits.contains(trait); });
      cause.seen_with.insert(display_name(
          statement_at(variation.program, first_statement(variation.program, Step::Phase::Call) + at)));
    }
  }
  for (int at = 0; at < std::ssize(steps); ++at) {
    if (survived[at] >= 2 && 2 * survived[at] >= std::ranges::count(variations, at, &Variation::step))
      steps[at].ops.clear();
  }
}

std::vector<BugSignature> signatures_of(const Reduction& reduction, Target& target,
                                        const RunOptions& options) {
  const auto located = locate(reduction.program, reduction.judgement, reduction.difference, target, options);
  return located ? std::vector{located->signature} : std::vector<BugSignature>();
}

// Fills in the cause's signature, stage, passes and simulation, and generalizes its pattern. Returns the
// number of compiles.
int run_experiments(Cause& cause, Reduction minimal, Target& target, const DiagnosisOptions& options) {
  const auto blaming = target.meter().during(Activity::Blame);
  const Symptom symptom = symptom_of(minimal.difference);
  minimal.runs = 0;
  PackOptions judging = packing(target.info(), options);
  // If fast paths hide the bug, every switch would seem to cure it, so they are not used.
  if (options.fast && !reproduces(minimal, target, judging.judge))
    judging = {.judge = options.judge, .stop = judging.stop};
  if (options.blame) {
    cause.signatures = signatures_of(minimal, target, judging.judge.run);
    judging.judge.run.stage = cause.stage = earliest_stage(minimal, target, judging.judge);
    if (symptom != Symptom::Accepted)
      cause.passes = blamed_passes(minimal, target, judging.judge, options.limit);
  }
  // Each variation of a compile error needs its own compile, and tells no more than the error's signature.
  if (minimal.program.body.size() > kLongestVaried ||
      (symptom == Symptom::Raises && !cause.signatures.empty()))
    return minimal.runs;

  const auto varying = target.meter().during(Activity::Vary);
  // Variations are packed only if both runs return, since one that raises would fail the pack. The ops of an
  // illegal program are not swapped, because what matters is which check is missing.
  judging.size = is_silent(symptom) && judging.size > 1 ? 3 * judging.size : 1;
  const std::vector<Variation> variations =
      judge_variations(minimal, target, judging, options.generalize && symptom != Symptom::Accepted);
  const std::vector<std::string> found = faults_of(options.known, false);
  if (options.simulate)
    cause.simulation = choose_simulation(minimal, variations, target.info(), found, cause.passes);
  generalize(cause, variations, target.info().dialect, found);
  return minimal.runs;
}

// The cause as far as it can be read from the case, without any experiment.
Cause cause_before_experiments(const Reduction& reduction, const TargetInfo& target) {
  Cause cause{.stage = target.stage};
  const Analysis analysis(reduction.program, target.dialect, true);
  cause.patterns.push_back(pattern_of(analysis, reduction.judgement, reduction.difference));
  for (const Statement& statement : reduction.program.body) cause.seen_with.insert(display_name(statement));
  return cause;
}

void normalize_pattern(Cause& cause, const Difference& difference) {
  // Any op that saves the tensor for backward triggers this bug. Few of the swaps save it, so the variations
  // can't show that.
  if (difference.is_stale) {
    for (Pattern::Step& step : cause.patterns[0].steps) step.ops.clear();
  }
  cause.patterns[0] = normalized(std::move(cause.patterns[0]));
}

// If the reduced case is a new form of a known cause, returns that cause with the form added. Blaming costs
// far fewer compiles than simplifying, so it is done first whenever the case resembles a known cause.
std::optional<Cause> cause_with_new_form(const Reduction& reduced, Target& target,
                                         const DiagnosisOptions& options, int& compiles) {
  if (options.known.empty()) return std::nullopt;
  Cause ours = cause_before_experiments(reduced, target.info());
  if (options.blame)
    ours.signatures = signatures_of(reduced, target, packing(target.info(), options).judge.run);
  const auto resembles = [&](const Cause& known) {
    Cause guess = ours;
    guess.stage = known.stage;
    guess.passes = known.passes;
    normalize_pattern(guess, reduced.difference);
    return same_cause(known, guess);
  };
  if (reduced.difference.kind == Kind::Timeout || std::ranges::none_of(options.known, resembles))
    return std::nullopt;
  compiles += run_experiments(ours, reduced, target, options);
  normalize_pattern(ours, reduced.difference);
  const auto known =
      std::ranges::find_if(options.known, [&](const Cause& cause) { return same_cause(cause, ours); });
  if (known == options.known.end() || options.limit.is_up()) return std::nullopt;
  Cause extended = *known;
  absorb(extended, ours);
  return extended;
}

// Runs the case many times, and marks it as a race if it diverges in only some of them. Every later
// experiment then runs it as many times.
void look_for_race(Reduction& start, Target& target, const DiagnosisOptions& options) {
  if (start.program.race || !is_wrong_result(symptom_of(start.difference)) || start.difference.is_stale)
    return;
  const auto metered = target.meter().during(Activity::Confirm);
  Reduction repeated = start;
  repeated.program.race = true;
  const bool shows = reproduces(repeated, target, packing(target.info(), options).judge);
  start.runs = repeated.runs;
  if (shows && repeated.judgement.execution.varies) start = std::move(repeated);
}

// For a case that is marked as a race, the known race whose pass cures it when switched off, or null.
const Cause* known_race(const Reduction& start, Target& target, const DiagnosisOptions& options) {
  for (const Cause& cause : options.known) {
    JudgeOptions without = packing(target.info(), options).judge;
    without.run.disabled = switch_for(cause, target.info());
    if (start.program.race && is_race(cause) && !without.run.disabled.empty() &&
        is_cured(start, target, without))
      return &cause;
  }
  return nullptr;
}

// Whether the difference matches neither a known cause's simulated bug nor its error.
bool is_unknown(const Reduction& next, Dialect dialect, const std::vector<Cause>& known) {
  const Pattern error{.symptom = symptom_of(next.difference), .error = next.difference.error};
  const auto has_error = [&](const Cause& cause) {
    return std::ranges::any_of(cause.patterns,
                               [&](const Pattern& pattern) { return have_same_error(pattern, error); });
  };
  if (error.symptom == Symptom::Raises && std::ranges::any_of(known, has_error)) return false;
  return explaining_fault(next.program, dialect, next.judgement, next.difference, faults_of(known, true))
      .empty();
}

Reduction minimize(Reduction start, Target& target, const DiagnosisOptions& options,
                   std::function<bool(const Reduction&)> stop_early) {
  ReduceOptions reducing{
      .judge = options.judge,
      .limit = {std::min(options.limit.deadline, options.reduction_ends), options.limit.stop},
      .fast = options.fast,
      .to_origin = !options.keeps_error || symptom_of(start.difference) != Symptom::Raises,
      .stop_early = std::move(stop_early)};
  // Reject candidates that only show a known bug. Otherwise a rare bug would be reduced to a common one in
  // the same program.
  const auto accepts = [&](const Reduction& next) {
    return is_unknown(next, target.info().dialect, options.known);
  };
  // That test is skipped for a case with an unmodelled op, because a simulation is not exact if such an op
  // reads a value that the bug has corrupted.
  // It is also skipped for a case that can't be simulated, such as one with a `try` block. Such a case always
  // looks unknown, so the test would keep the block even where a known bug doesn't need it.
  if (!has_unmodelled_op_or_dtype(start.program) && constructs_keep_values(start.program) && accepts(start))
    reducing.accepts = accepts;
  return reduce(start, target, reducing);
}

// Diagnoses the case. The passes in `disabled` are switched off while it is reduced.
Diagnosis diagnose_without(const std::vector<std::string>& disabled, Reduction start, Target& target,
                           const DiagnosisOptions& options) {
  using End = Diagnosis::End;
  Diagnosis diagnosis;
  std::optional<Cause> repeated;
  const auto is_repeat = [&](const Reduction& reduced) {
    if (!disabled.empty()) return false;
    const Cause* matched = repeated_cause(reduced, target, options, diagnosis.experiments);
    repeated =
        matched != nullptr ? *matched : cause_with_new_form(reduced, target, options, diagnosis.experiments);
    if (repeated && options.wants_case && options.wants_case(repeated->id, reduced)) repeated.reset();
    return repeated.has_value();
  };
  // Most timeouts are due to a busy machine, and reducing a real hang is very slow, so it is confirmed first.
  // So is a crash, which often comes from memory that an earlier program corrupted in the same worker.
  const bool hangs = start.difference.kind == Kind::Timeout;
  const bool is_spurious =
      (hangs || start.difference.kind == Kind::Crash) && !confirm(start, target, options.judge);
  DiagnosisOptions reducing = options;
  reducing.judge.run.disabled = disabled;
  Reduction& reduction = diagnosis.reduction =
      is_spurious ? start : minimize(start, target, reducing, is_repeat);
  if (!disabled.empty()) confirm(reduction, target, options.judge);
  if (repeated) return {End::Repeat, reduction, *repeated, diagnosis.experiments};

  Cause& cause = diagnosis.cause = cause_before_experiments(reduction, target.info());
  const bool is_ready = reduction.confirmed && (reduction.removal_done || hangs);
  if (is_ready && !hangs) diagnosis.experiments += run_experiments(cause, reduction, target, options);
  normalize_pattern(cause, reduction.difference);

  cause.id = fmt::format("{}-{}", to_string(cause.patterns[0].symptom), op_names(reduction.program));
  for (const std::string& condition : cause.patterns[0].conditions) cause.id += "-" + condition;
  cause.id = id_of(cause.id);
  if (!cause.simulation.fault.empty()) cause.id = cause_id_for_fault(cause.simulation.fault);

  // If time ran out during the experiments, their partial results could make this look like a different
  // cause.
  if (is_ready && (hangs || !options.limit.is_up())) diagnosis.end = End::Diagnosed;
  if (!reduction.confirmed && !reduction.inconclusive && !options.limit.is_up() &&
      Clock::now() < options.reduction_ends)
    diagnosis.end = End::Unconfirmed;
  return diagnosis;
}

// Turns a diagnosis that looks new into a repeat if its minimal case matches a known cause. Earlier matching
// can miss that: a race may show only in the minimal case, and nothing is matched while a pass is switched
// off.
Diagnosis unless_repeated(Diagnosis diagnosis, Target& target, const DiagnosisOptions& options) {
  const auto is_same = [&](const Cause& cause) { return same_cause(cause, diagnosis.cause); };
  if (!diagnosis.found_cause() || diagnosis.end == Diagnosis::End::Repeat || options.known.empty() ||
      diagnosis.reduction.difference.kind == Kind::Timeout || std::ranges::any_of(options.known, is_same))
    return diagnosis;
  const Cause* repeated = repeated_cause(diagnosis.reduction, target, options, diagnosis.experiments);
  if (repeated == nullptr && std::ranges::any_of(options.known, is_race)) {
    Reduction racing = diagnosis.reduction;
    look_for_race(racing, target, options);
    repeated = known_race(racing, target, options);
  }
  if (repeated != nullptr) {
    diagnosis.end = Diagnosis::End::Repeat;
    diagnosis.cause = *repeated;
  }
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(Reduction start, Target& target, const DiagnosisOptions& options) {
  truncate_to_judged_call(start.program, start.judgement);
  look_for_race(start, target, options);
  if (const Cause* race = known_race(start, target, options);
      race != nullptr && !(options.wants_case && options.wants_case(race->id, start)))
    return {Diagnosis::End::Repeat, start, *race, 1};
  Diagnosis first = unless_repeated(diagnose_without({}, start, target, options), target, options);
  const auto known =
      std::ranges::find_if(options.known, [&](const Cause& cause) { return same_cause(cause, first.cause); });
  if (!first.found_cause() || known == options.known.end()) return first;

  // The reduction may have turned a new bug into this known one. If so, the original case still goes wrong
  // when the known cause's pass is switched off.
  JudgeOptions without = packing(target.info(), options).judge;
  without.run.disabled = switch_for(*known, target.info());
  if (without.run.disabled.empty()) return first;
  ++first.experiments;
  const Judgement cured = judge(start.program, start.judgement.reference, target, without);
  if (!cured.compared() || cured.warmup > 0 || (start.difference.tensor && cured.side != Side::Neither))
    return first;
  std::vector<Difference>& left = first.remaining_without_pass.emplace(differences_of(cured));
  std::erase_if(left, [&](const Difference& found) {
    return !is_unknown({start.program, cured, found}, target.info().dialect, options.known);
  });
  const auto is_ours = [&](const Difference& found) {
    return found.is_like(start.difference) && found.tensor == start.difference.tensor;
  };
  if (std::ranges::none_of(left, is_ours)) return first;
  start.judgement = cured;
  Diagnosis second = diagnose_without(without.run.disabled, std::move(start), target, options);
  if (second.end == Diagnosis::End::Unconfirmed) return first;
  // The case still goes wrong with that cause's pass switched off, so it must not be matched to that cause.
  DiagnosisOptions others = options;
  others.judge.run.disabled = without.run.disabled;
  std::erase_if(others.known, [&](const Cause& cause) { return cause.id == known->id; });
  return unless_repeated(std::move(second), target, others);
}

std::string op_names(const Case& program) {
  constexpr std::size_t kLongest = 70;
  std::vector<std::string> names;
  names.reserve(statement_count(program));
  for (int i = 0; i < statement_count(program); ++i) names.push_back(display_name(statement_at(program, i)));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::string joined = join(names, "-");
  // A name such as "grad(mul, sum)" would otherwise leave runs of dashes in the id.
  std::erase_if(joined, [](char c) { return c == ')' || c == ' '; });
  const std::string all = names.empty() ? "nothing" : id_of(joined, std::string::npos);
  return all.size() <= kLongest ? all : all.substr(0, kLongest - 9) + "-" + digest(all);
}

}  // namespace conform
