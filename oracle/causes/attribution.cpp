#include "oracle/causes/attribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/program/verifier.h"
#include "oracle/causes/models.h"
#include "oracle/reducer/editing.h"

namespace conform {
namespace {

// That a cause accounts for a divergence's first open difference, by some statements of the body.
struct Claim {
  Divergence* divergence;
  const Cause* cause;
  std::vector<int> statements;  // Those that the cause needs most come last.
  std::optional<Trial> alone;   // They by themselves, if it takes that experiment.
  std::optional<Trial> rest;    // The case without them.
  std::string name;             // For Divergence::refuted.
};

// The statements of the body that can bear on an input or output; none without one.
std::vector<bool> bearing_on(const Analysis& analysis, std::optional<Observed> tensor) {
  if (!tensor) return {};
  std::vector<bool> bearing = analysis.slice({variable_of(analysis.program(), tensor)});
  bearing.erase(bearing.begin(), bearing.begin() + std::ssize(analysis.program().setup));
  return bearing;
}

// Shared memory shows as wrong contents once it is written. But a cause that has only ever shared memory must
// get the case that shows the greater harm.
bool may_show_as(const Cause& cause, Symptom symptom) {
  return std::ranges::any_of(cause.patterns, [&](const Pattern& pattern) {
    return pattern.symptom == symptom || (is_wrong_result(pattern.symptom) && symptom < Symptom::Stride);
  });
}

std::optional<Trial> trial_of(Case program, Dialect dialect) {
  reducer::prune(program);
  if (program.body.empty() || verify(program)) return std::nullopt;
  Reference reference = evaluate(program, dialect);
  if (reference.status != Reference::Status::Defined || reference.guesses_layout) return std::nullopt;
  return Trial{std::move(program), std::move(reference)};
}

std::optional<Trial> only(const Analysis& analysis, const std::vector<int>& statements) {
  reducer::Draft draft{analysis.program()};
  reducer::keep_only(draft, analysis, statements);
  return trial_of(std::move(draft.program), analysis.dialect());
}

// The case without the last of the statements that it can do without.
std::optional<Trial> without(const Analysis& analysis, const std::vector<int>& statements) {
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    const int index = *statement + static_cast<int>(analysis.program().setup.size());
    if (!reducer::can_fold(analysis.program(), analysis, index)) continue;
    reducer::Draft draft{analysis.program()};
    reducer::fold(draft, analysis, index);
    if (std::optional<Trial> rest = trial_of(std::move(draft.program), analysis.dialect())) return rest;
  }
  return std::nullopt;
}

std::vector<int> essential_last(const std::vector<int>& matched, const Pattern& pattern) {
  std::vector<int> statements;
  for (const bool essential : {false, true}) {
    for (std::size_t i = 0; i < matched.size(); ++i) {
      if (pattern.steps[i].ops.empty() != essential) statements.push_back(matched[i]);
    }
  }
  return statements;
}

void credit_predicted(Divergence& divergence, std::span<const Cause> causes, Dialect dialect) {
  const std::vector<std::string> faults = faults_of(causes, true);
  std::erase_if(divergence.open, [&](const Difference& difference) {
    const std::string fault =
        explaining_fault(divergence.program, dialect, divergence.judgement, difference, faults);
    const auto cause = std::ranges::find(causes, fault, [](const Cause& known) { return known.model.fault; });
    if (fault.empty() || (is_wrong_result(symptom_of(difference)) && !may_show_as(*cause, Symptom::Wrong)))
      return false;
    divergence.credited.insert(cause->id);
    return true;
  });
}

std::optional<Claim> claim_by_pattern(Divergence& divergence, const Analysis& analysis, const Pattern& whole,
                                      std::span<const Cause> causes) {
  const std::vector<bool> bearing = bearing_on(analysis, divergence.open[0].tensor);
  const bool can_predict = keeps_to_table(divergence.program);
  for (const Cause& cause : causes) {
    if ((cause.model.is_the_bug() && can_predict) || !may_show_as(cause, whole.symptom)) continue;
    for (const Pattern& pattern : cause.patterns) {
      const bool by_error = have_one_error(pattern, whole);
      if (pattern.error != whole.error && cause.passes.empty()) continue;
      Claim claim{&divergence, &cause};
      if (const auto matched = find_pattern(pattern, whole, bearing))
        claim.statements = essential_last(*matched, pattern);
      if (const int failed = divergence.judgement.execution.failed_statement; by_error && failed >= 0)
        claim.statements.push_back(failed);
      claim.name = cause.id;
      for (const int statement : claim.statements) claim.name += fmt::format(" {}", statement);
      if (!by_error && !claim.statements.empty() && !divergence.refuted.contains(claim.name))
        claim.alone = only(analysis, claim.statements);
      if (!by_error && !claim.alone) continue;
      claim.rest = without(analysis, claim.statements);
      return claim;
    }
  }
  return std::nullopt;
}

std::optional<Claim> claim_by_signature(Divergence& divergence, const Analysis& analysis,
                                        const Pattern& whole, std::span<const Cause> causes, Target& target,
                                        const PackOptions& options) {
  const Difference& difference = divergence.open[0];
  const bool raises = symptom_of(difference) == Symptom::Raises;
  const auto could_match = [&](const Cause& cause) {
    const auto is_possible = [&](const Pattern& pattern) {
      return raises || meets_conditions(pattern, whole);
    };
    const auto is_telling = [&](const BugSignature& signature) {
      return signature.identifies_a_bug() && (signature.stage == kErrorStage) == raises;
    };
    return may_show_as(cause, whole.symptom) && std::ranges::any_of(cause.patterns, is_possible) &&
           std::ranges::any_of(cause.signatures, is_telling);
  };
  if (std::ranges::none_of(causes, could_match) || (!raises && options.stop && options.stop()))
    return std::nullopt;
  if (!std::exchange(divergence.is_located, true))
    divergence.located =
        locate(divergence.program, divergence.judgement, difference, target, options.judge.run);
  const std::optional<Located>& located = divergence.located;
  if (!located) return std::nullopt;
  Claim claim{&divergence, cause_at(located->signature, causes)};
  if (claim.cause == nullptr || !could_match(*claim.cause)) return std::nullopt;
  if (located->statement >= 0) claim.rest = without(analysis, {located->statement});
  // The other statements may have bugs of their own, which only the rest can show.
  if (!claim.rest && !raises && divergence.program.body.size() > 1) return std::nullopt;
  return claim;
}

// Signatures are tried last, because locating takes a compile that no other divergence can share.
std::optional<Claim> claim_on(Divergence& divergence, std::span<const Cause> causes, Target& target,
                              const PackOptions& options) {
  if (divergence.open.empty()) return std::nullopt;
  const Analysis analysis(divergence.program, target.info().dialect, true);
  const Pattern whole = pattern_of(analysis, divergence.judgement, divergence.open[0]);
  if (std::optional<Claim> claim = claim_by_pattern(divergence, analysis, whole, causes)) return claim;
  return claim_by_signature(divergence, analysis, whole, causes, target, options);
}

class Attribution {
 public:
  Attribution(Target& target, const PackOptions& options) : target_(target), options_(options) {}
  int compiles() const { return compiles_; }
  bool is_cut_off() const { return is_cut_off_; }

  // Drops the claims that their experiments refute.
  void test(std::vector<Claim>& claims) {
    for (const bool pass_off : {false, true}) {
      std::map<std::pair<std::string, std::vector<std::string>>, std::vector<Claim*>> by_settings;
      for (Claim& claim : claims) {
        const std::vector<std::string> pass =
            pass_off ? switch_for(*claim.cause, target_.info()) : std::vector<std::string>();
        if (claim.alone && (!pass_off || !pass.empty()))
          by_settings[{stage_for(*claim.cause), pass}].push_back(&claim);
      }
      for (const auto& [settings, group] : by_settings) {
        PackOptions options = options_;
        std::tie(options.judge.run.stage, options.judge.run.disabled) = settings;
        judge_each(group, &Claim::alone, options,
                   [&](Claim& claim, const std::optional<Judgement>& judgement) {
                     if (judgement && (pass_off ? judgement->is_clean() : goes_wrong(claim, *judgement)))
                       return;
                     // One that time cut off refutes nothing.
                     if (judgement && judgement->execution.failure != kAbandoned)
                       claim.divergence->refuted.insert(claim.name);
                     else
                       is_cut_off_ = true;
                     claim.divergence = nullptr;
                   });
      }
      std::erase_if(claims, [](const Claim& claim) { return claim.divergence == nullptr; });
    }
  }

  // Credits the claims, and goes on with what is left of each program.
  void settle(std::vector<Claim>& claims) {
    std::vector<Claim*> with_rest;
    for (Claim& claim : claims) {
      Divergence& divergence = *claim.divergence;
      divergence.credited.insert(claim.cause->id);
      if (claim.rest) with_rest.push_back(&claim);
      if (!claim.rest) close_difference(divergence, divergence.open[0], target_.info().dialect);
    }
    judge_each(with_rest, &Claim::rest, options_, [&](Claim& claim, std::optional<Judgement>& judgement) {
      Divergence& divergence = *claim.divergence;
      if (!judgement || !claim.rest || !judgement->compared() || judgement->gap != Gap::None) {
        divergence.has_unjudged_rest |= !judgement || judgement->verdict == Verdict::Error;
        return close_difference(divergence, divergence.open[0], target_.info().dialect);
      }
      divergence = {.program = std::move(claim.rest->program),
                    .judgement = std::move(*judgement),
                    .credited = std::move(divergence.credited)};
    });
  }

 private:
  // A record may be of a build that had other stages.
  std::string stage_for(const Cause& cause) const {
    return std::ranges::count(target_.info().stages, cause.stage) > 0 ? cause.stage : "";
  }

  static bool goes_wrong(const Claim& claim, const Judgement& judgement) {
    const Difference& wanted = claim.divergence->open[0];
    return std::ranges::any_of(differences_of(judgement), [&](const Difference& found) {
      return found.is_like(wanted) || (is_silent(symptom_of(found)) && is_silent(symptom_of(wanted)));
    });
  }

  template <class Take>
  void judge_each(const std::vector<Claim*>& claims, std::optional<Trial> Claim::*which,
                  const PackOptions& options, Take take) {
    std::vector<Trial> trials;
    trials.reserve(claims.size());
    for (const Claim* claim : claims) trials.push_back((claim->*which).value_or(Trial()));
    PackResult result = judge_packed(trials, target_, options);
    compiles_ += result.compiles;
    for (std::size_t i = 0; i < claims.size(); ++i) take(*claims[i], result.judgements[i]);
  }

  Target& target_;
  const PackOptions& options_;
  int compiles_ = 0;
  bool is_cut_off_ = false;
};

}  // namespace

int attribute(std::span<Divergence* const> divergences, std::span<const Cause> causes, Target& target,
              const PackOptions& options) {
  const auto metered = target.meter().during(Activity::Match);
  const Dialect dialect = target.info().dialect;
  Attribution attribution(target, options);
  std::vector<Divergence*> changing(divergences.begin(), divergences.end());
  do {
    std::vector<Claim> claims;
    std::erase_if(changing, [&](Divergence* divergence) {
      cut_to_judged_call(divergence->program, divergence->judgement);
      credit_predicted(*divergence, causes, dialect);
      std::optional<Claim> claim = claim_on(*divergence, causes, target, options);
      if (claim) claims.push_back(std::move(*claim));
      return !claim;
    });
    attribution.test(claims);
    attribution.settle(claims);
  } while (!changing.empty() && !attribution.is_cut_off() && !(options.stop && options.stop()));
  return attribution.compiles();
}

void close_difference(Divergence& divergence, const Difference& diagnosed, Dialect dialect) {
  const Analysis analysis(divergence.program, dialect);
  divergence.is_located = false;
  const std::vector<bool> explained = bearing_on(analysis, diagnosed.tensor);
  std::erase_if(divergence.open, [&](const Difference& other) {
    return std::ranges::equal(bearing_on(analysis, other.tensor), explained, std::less_equal<>());
  });
}

}  // namespace conform
