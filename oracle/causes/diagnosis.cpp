#include "oracle/causes/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "oracle/causes/attribution.h"
#include "oracle/causes/blame.h"
#include "oracle/causes/models.h"
#include "oracle/causes/variations.h"

namespace conform {
namespace {

// A longer case is not minimal, and its variations would be many.
constexpr std::size_t kLongestVaried = 8;

PackOptions packing(const TargetInfo& target, const DiagnosisOptions& options) {
  PackOptions packing{.judge = options.judge, .size = options.cheap ? target.pack : 1, .stop = [&] {
                        return options.limit.is_up();
                      }};
  packing.judge.run.shortcuts = packing.judge.run.cached = options.cheap;
  return packing;
}

// The known cause that accounts for all of a cut case, if any.
const Cause* repeated_cause(const Reduction& cut, Target& target, const DiagnosisOptions& options,
                            int& compiles) {
  Divergence divergence{cut.program, cut.judgement, {cut.difference}};
  compiles += attribute(std::array{&divergence}, options.known, target, packing(target.info(), options));
  if (!divergence.open.empty()) return nullptr;
  return &*std::ranges::find(options.known, *divergence.credited.begin(), &Cause::id);
}

// A swapped-in op may bring a bug of its own, which says nothing of this one.
bool survives(const Cause& cause, const Variation& variation, Dialect dialect,
              const std::vector<std::string>& found) {
  return std::ranges::any_of(differences_of(variation.judgement), [&](const Difference& difference) {
    const auto is_of = [&](const std::vector<std::string>& faults) {
      return !explaining_fault(variation.program, dialect, variation.judgement, difference, faults).empty();
    };
    if (!cause.model.fault.empty() && is_of({cause.model.fault})) return true;
    const Symptom ours = cause.patterns[0].symptom;
    const Symptom theirs = symptom_of(difference);
    return (ours == theirs || (is_silent(ours) && is_silent(theirs))) && !is_of(found);
  });
}

// An op becomes a wildcard if the bug survives at least two of its swaps, and half of them.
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
      cause.seen_with.insert(shown_name(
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

// Gives the compiles that it took.
int experiment(Cause& cause, Reduction minimal, Target& target, const DiagnosisOptions& options) {
  const auto blaming = target.meter().during(Activity::Blame);
  const Symptom symptom = symptom_of(minimal.difference);
  minimal.runs = 0;
  PackOptions judging = packing(target.info(), options);
  // A bug that the shortcuts hide would seem cured by anything.
  if (options.cheap && !shows_again(minimal, target, judging.judge))
    judging = {.judge = options.judge, .stop = judging.stop};
  if (options.blame) {
    cause.signatures = signatures_of(minimal, target, judging.judge.run);
    judging.judge.run.stage = cause.stage = earliest_stage(minimal, target, judging.judge);
    if (symptom != Symptom::Accepted)
      cause.passes = blamed_passes(minimal, target, judging.judge, options.limit);
  }
  // Each variation of an error takes a compile of its own, and says no more than the error's place does.
  if (minimal.program.body.size() > kLongestVaried ||
      (symptom == Symptom::Raises && !cause.signatures.empty()))
    return minimal.runs;

  const auto varying = target.meter().during(Activity::Vary);
  // Each that raises would spoil a pack. Of an illegal program, the check that is missing is what matters.
  judging.size = is_silent(symptom) && judging.size > 1 ? 3 * judging.size : 1;
  const std::vector<Variation> variations =
      judge_variations(minimal, target, judging, options.generalize && symptom != Symptom::Accepted);
  const std::vector<std::string> found = faults_of(options.known, false);
  if (options.models) cause.model = choose_model(minimal, variations, target.info(), found, cause.passes);
  generalize(cause, variations, target.info().dialect, found);
  return minimal.runs;
}

// The cause as far as a case's own text tells it.
Cause cause_in_text(const Reduction& reduction, const TargetInfo& target) {
  Cause cause{.stage = target.stage};
  const Analysis analysis(reduction.program, target.dialect, true);
  cause.patterns.push_back(pattern_of(analysis, reduction.judgement, reduction.difference));
  for (const Statement& statement : reduction.program.body) cause.seen_with.insert(shown_name(statement));
  return cause;
}

void tighten(Cause& cause, const Difference& difference) {
  // Any op that saves the tensor would do, and few swaps save it.
  if (difference.is_stale) {
    for (Pattern::Step& step : cause.patterns[0].steps) step.ops.clear();
  }
  cause.patterns[0] = tightened(std::move(cause.patterns[0]));
}

// The known cause that a cut case is a new form of, with that form added. Blame costs far fewer compiles than
// simplifying does, so it comes first if the case resembles any known cause.
std::optional<Cause> cause_with_new_form(const Reduction& cut, Target& target,
                                         const DiagnosisOptions& options, int& compiles) {
  if (options.known.empty()) return std::nullopt;
  Cause ours = cause_in_text(cut, target.info());
  if (options.blame) ours.signatures = signatures_of(cut, target, packing(target.info(), options).judge.run);
  const auto resembles = [&](const Cause& known) {
    Cause guess = ours;
    guess.stage = known.stage;
    guess.passes = known.passes;
    tighten(guess, cut.difference);
    return same_cause(known, guess);
  };
  if (cut.difference.kind == Kind::Timeout || std::ranges::none_of(options.known, resembles))
    return std::nullopt;
  compiles += experiment(ours, cut, target, options);
  tighten(ours, cut.difference);
  const auto known =
      std::ranges::find_if(options.known, [&](const Cause& cause) { return same_cause(cause, ours); });
  if (known == options.known.end() || options.limit.is_up()) return std::nullopt;
  Cause extended = *known;
  absorb(extended, ours);
  return extended;
}

// Marks the case as a race if it diverges in only some of many runs. Every later experiment then makes as
// many.
void look_for_race(Reduction& start, Target& target, const DiagnosisOptions& options) {
  if (start.program.race || !is_wrong_result(symptom_of(start.difference)) || start.difference.is_stale)
    return;
  const auto metered = target.meter().during(Activity::Confirm);
  Reduction repeated = start;
  repeated.program.race = true;
  const bool shows = shows_again(repeated, target, packing(target.info(), options).judge);
  start.runs = repeated.runs;
  if (shows && repeated.judgement.execution.varies) start = std::move(repeated);
}

// The known race without whose pass a racing case goes right, if any.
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

// Whether no cause accounts for the difference by its model or its error.
bool is_unknown(const Reduction& next, Dialect dialect, const std::vector<Cause>& known) {
  const Pattern error{.symptom = symptom_of(next.difference), .error = next.difference.error};
  const auto has_error = [&](const Cause& cause) {
    return std::ranges::any_of(cause.patterns,
                               [&](const Pattern& pattern) { return have_one_error(pattern, error); });
  };
  if (error.symptom == Symptom::Raises && std::ranges::any_of(known, has_error)) return false;
  return explaining_fault(next.program, dialect, next.judgement, next.difference, faults_of(known, true))
      .empty();
}

Reduction minimize(Reduction start, Target& target, const DiagnosisOptions& options,
                   std::function<bool(const Reduction&)> enough) {
  ReduceOptions reducing{
      .judge = options.judge,
      .limit = {std::min(options.limit.deadline, options.reduction_ends), options.limit.stop},
      .cheap = options.cheap,
      .to_origin = true,
      .enough = std::move(enough)};
  // A bug behind a common one would otherwise be cut down to that.
  const auto keeps = [&](const Reduction& next) {
    return is_unknown(next, target.info().dialect, options.known);
  };
  // But a model is not exact where an op that the table lacks reads what its bug has spoiled.
  if (!calls_beyond_table(start.program) && keeps(start)) reducing.keeps = keeps;
  return reduce(start, target, reducing);
}

// With `disabled`, it reduces the case without that pass.
Diagnosis diagnose_without(const std::vector<std::string>& disabled, Reduction start, Target& target,
                           const DiagnosisOptions& options) {
  using End = Diagnosis::End;
  Diagnosis diagnosis;
  std::optional<Cause> repeated;
  const auto is_repeat = [&](const Reduction& cut) {
    if (!disabled.empty()) return false;
    const Cause* matched = repeated_cause(cut, target, options, diagnosis.experiments);
    repeated =
        matched != nullptr ? *matched : cause_with_new_form(cut, target, options, diagnosis.experiments);
    if (repeated && options.wants_case && options.wants_case(repeated->id, cut)) repeated.reset();
    return repeated.has_value();
  };
  // Most timeouts are a busy machine, and a real one makes every step slow.
  const bool hangs = start.difference.kind == Kind::Timeout;
  const bool was_slow = hangs && !confirm(start, target, options.judge);
  DiagnosisOptions reducing = options;
  reducing.judge.run.disabled = disabled;
  Reduction& reduction = diagnosis.reduction =
      was_slow ? start : minimize(start, target, reducing, is_repeat);
  if (!disabled.empty()) confirm(reduction, target, options.judge);
  if (repeated) return {End::Repeat, reduction, *repeated, diagnosis.experiments};

  Cause& cause = diagnosis.cause = cause_in_text(reduction, target.info());
  const bool is_ready = reduction.confirmed && (reduction.cut || hangs);
  if (is_ready && !hangs) diagnosis.experiments += experiment(cause, reduction, target, options);
  tighten(cause, reduction.difference);

  cause.id = fmt::format("{}-{}", to_string(cause.patterns[0].symptom), op_names(reduction.program));
  for (const std::string& condition : cause.patterns[0].conditions) cause.id += "-" + condition;
  cause.id = id_of(cause.id);
  if (!cause.model.fault.empty()) cause.id = finding_of_model(cause.model.fault);

  // Half of the experiments would pass for another cause.
  if (is_ready && (hangs || !options.limit.is_up())) diagnosis.end = End::Diagnosed;
  if (!reduction.confirmed && !reduction.unjudged && !options.limit.is_up() &&
      Clock::now() < options.reduction_ends)
    diagnosis.end = End::Unconfirmed;
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(Reduction start, Target& target, const DiagnosisOptions& options) {
  cut_to_judged_call(start.program, start.judgement);
  look_for_race(start, target, options);
  if (const Cause* race = known_race(start, target, options);
      race != nullptr && !(options.wants_case && options.wants_case(race->id, start)))
    return {Diagnosis::End::Repeat, start, *race, 1};
  Diagnosis first = diagnose_without({}, start, target, options);
  const auto known =
      std::ranges::find_if(options.known, [&](const Cause& cause) { return same_cause(cause, first.cause); });
  if (first.end < Diagnosis::End::Repeat || known == options.known.end()) return first;

  // The reduction may have slid from a new bug to this one. If so, the case goes wrong without this one's
  // pass.
  JudgeOptions without = packing(target.info(), options).judge;
  without.run.disabled = switch_for(*known, target.info());
  if (without.run.disabled.empty()) return first;
  ++first.experiments;
  const Judgement cured = judge(start.program, start.judgement.reference, target, without);
  if (!cured.compared() || cured.warmup > 0 || (start.difference.tensor && cured.side != Side::Neither))
    return first;
  std::vector<Difference>& left = first.not_of_its_pass.emplace(differences_of(cured));
  std::erase_if(left, [&](const Difference& found) {
    return !is_unknown({start.program, cured, found}, target.info().dialect, options.known);
  });
  const auto is_ours = [&](const Difference& found) {
    return found.is_like(start.difference) && found.tensor == start.difference.tensor;
  };
  if (std::ranges::none_of(left, is_ours)) return first;
  start.judgement = cured;
  Diagnosis second = diagnose_without(without.run.disabled, std::move(start), target, options);
  return second.end == Diagnosis::End::Unconfirmed ? first : second;
}

std::string op_names(const Case& program) {
  constexpr std::size_t kLongest = 70;
  std::vector<std::string> names;
  names.reserve(statement_count(program));
  for (int i = 0; i < statement_count(program); ++i) names.push_back(shown_name(statement_at(program, i)));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const std::string all = names.empty() ? "nothing" : id_of(join(names, "-"), std::string::npos);
  return all.size() <= kLongest ? all : all.substr(0, kLongest - 9) + "-" + digest(all);
}

}  // namespace conform
