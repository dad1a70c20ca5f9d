#include "oracle/causes/attribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/program/verifier.h"
#include "oracle/causes/simulated_bugs.h"
#include "oracle/reducer/editing.h"

namespace conform {
namespace {

// A proposed match: some statements of the body trigger `cause`, which explains the divergence's first open
// difference.
struct Claim {
  Divergence* divergence;
  const Cause* cause;
  std::vector<int> statements;     // Those that are essential to the cause come last.
  std::optional<Trial> alone;      // A case of only those statements, if the match needs that experiment.
  std::optional<Trial> remainder;  // The case without the last of them that can be removed.
  std::string name;                // For Divergence::refuted.
};

// Marks the statements of the body that can affect an input or output. It is empty if there is no tensor.
std::vector<bool> statements_affecting(const Analysis& analysis, std::optional<Observed> tensor) {
  if (!tensor) return {};
  std::vector<bool> relevant = analysis.slice({variable_of(analysis.program(), tensor)});
  relevant.erase(relevant.begin(), relevant.begin() + std::ssize(analysis.program().setup));
  return relevant;
}

// A bug that gives wrong results may also show as wrong sharing or a wrong autograd state. The reverse match
// is not made: a cause that has so far only shown wrong sharing should get the more harmful case as its
// example.
bool may_show_as(const Cause& cause, Symptom symptom) {
  return std::ranges::any_of(cause.patterns, [&](const Pattern& pattern) {
    return pattern.symptom == symptom ||
           (is_wrong_result(pattern.symptom) &&
            (is_wrong_result(symptom) || is_wrong_sharing(symptom) || symptom == Symptom::Autograd));
  });
}

std::optional<Trial> trial_of(Case program, Dialect dialect) {
  reducer::prune(program);
  if (program.body.empty() || verify(program)) return std::nullopt;
  Reference reference = evaluate(program, dialect);
  if (reference.status != Reference::Status::Defined || reference.guesses_layout) return std::nullopt;
  return Trial{std::move(program), std::move(reference)};
}

std::optional<Trial> case_with_only(const Analysis& analysis, const std::vector<int>& statements) {
  reducer::Draft draft{analysis.program()};
  reducer::keep_only(draft, analysis, statements);
  return trial_of(std::move(draft.program), analysis.dialect());
}

// The case with one of the statements folded away: the last one for which the case stays defined.
std::optional<Trial> case_without(const Analysis& analysis, const std::vector<int>& statements) {
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    const int index = *statement + static_cast<int>(analysis.program().setup.size());
    if (!reducer::can_fold(analysis.program(), analysis, index)) continue;
    reducer::Draft draft{analysis.program()};
    reducer::fold(draft, analysis, index);
    if (std::optional<Trial> remainder = trial_of(std::move(draft.program), analysis.dialect()))
      return remainder;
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

void match_simulated_bugs(Divergence& divergence, std::span<const Cause> causes, Dialect dialect) {
  const std::vector<std::string> faults = faults_of(causes, true);
  std::erase_if(divergence.open, [&](const Difference& difference) {
    const std::string fault =
        explaining_fault(divergence.program, dialect, divergence.judgement, difference, faults);
    const auto cause =
        std::ranges::find(causes, fault, [](const Cause& known) { return known.simulation.fault; });
    if (fault.empty() || (is_wrong_result(symptom_of(difference)) && !may_show_as(*cause, Symptom::Wrong)))
      return false;
    divergence.matched_causes.insert(cause->id);
    return true;
  });
}

std::optional<Claim> claim_by_pattern(Divergence& divergence, const Analysis& analysis, const Pattern& whole,
                                      std::span<const Cause> causes) {
  const std::vector<bool> relevant = statements_affecting(analysis, divergence.open[0].tensor);
  const bool can_predict = uses_only_basic_features(divergence.program);
  for (const Cause& cause : causes) {
    if ((cause.simulation.is_exact() && can_predict) || !may_show_as(cause, whole.symptom)) continue;
    for (const Pattern& pattern : cause.patterns) {
      const bool by_error = have_same_error(pattern, whole);
      if (pattern.error != whole.error && cause.passes.empty()) continue;
      Claim claim{&divergence, &cause};
      if (const auto matched = find_pattern(pattern, whole, relevant))
        claim.statements = essential_last(*matched, pattern);
      if (const int failed = divergence.judgement.execution.failed_statement; by_error && failed >= 0)
        claim.statements.push_back(failed);
      claim.name = cause.id;
      for (const int statement : claim.statements) claim.name += fmt::format(" {}", statement);
      if (!by_error && !claim.statements.empty() && !divergence.refuted.contains(claim.name))
        claim.alone = case_with_only(analysis, claim.statements);
      if (!by_error && !claim.alone) continue;
      claim.remainder = case_without(analysis, claim.statements);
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
    const auto is_usable = [&](const BugSignature& signature) {
      return signature.identifies_a_bug() && (signature.stage == kErrorStage) == raises;
    };
    return may_show_as(cause, whole.symptom) && std::ranges::any_of(cause.patterns, is_possible) &&
           std::ranges::any_of(cause.signatures, is_usable);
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
  if (located->statement >= 0) claim.remainder = case_without(analysis, {located->statement});
  // The other statements may have bugs of their own, and only running the remainder can show those.
  if (!claim.remainder && !raises && divergence.program.body.size() > 1) return std::nullopt;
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
  bool was_interrupted() const { return was_interrupted_; }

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
        options.judge.run.stage = settings.first;
        std::ranges::copy(settings.second, std::back_inserter(options.judge.run.disabled));
        judge_each(group, &Claim::alone, options,
                   [&](Claim& claim, const std::optional<Judgement>& judgement) {
                     if (judgement && (pass_off ? judgement->is_clean() : goes_wrong(claim, *judgement)))
                       return;
                     // An experiment that the time limit interrupted refutes nothing.
                     if (judgement && judgement->execution.failure != kAbandoned)
                       claim.divergence->refuted.insert(claim.name);
                     else
                       was_interrupted_ = true;
                     claim.divergence = nullptr;
                   });
      }
      std::erase_if(claims, [](const Claim& claim) { return claim.divergence == nullptr; });
    }
  }

  // Records the matches, and continues with the remainder of each program.
  void record_matches(std::vector<Claim>& claims) {
    std::vector<Claim*> with_remainder;
    for (Claim& claim : claims) {
      Divergence& divergence = *claim.divergence;
      divergence.matched_causes.insert(claim.cause->id);
      if (claim.remainder) with_remainder.push_back(&claim);
      if (!claim.remainder) close_difference(divergence, divergence.open[0], target_.info().dialect);
    }
    judge_each(with_remainder, &Claim::remainder, options_,
               [&](Claim& claim, std::optional<Judgement>& judgement) {
                 Divergence& divergence = *claim.divergence;
                 if (!judgement || !claim.remainder || !judgement->compared() ||
                     judgement->mismatch != ReferenceMismatch::None) {
                   divergence.has_unjudged_remainder |= !judgement || judgement->verdict == Verdict::Error;
                   return close_difference(divergence, divergence.open[0], target_.info().dialect);
                 }
                 divergence = {.program = std::move(claim.remainder->program),
                               .judgement = std::move(*judgement),
                               .matched_causes = std::move(divergence.matched_causes)};
               });
  }

 private:
  // The cause may have been recorded on a build that had other stages.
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
  bool was_interrupted_ = false;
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
      truncate_to_judged_call(divergence->program, divergence->judgement);
      match_simulated_bugs(*divergence, causes, dialect);
      std::optional<Claim> claim = claim_on(*divergence, causes, target, options);
      if (claim) claims.push_back(std::move(*claim));
      return !claim;
    });
    attribution.test(claims);
    attribution.record_matches(claims);
  } while (!changing.empty() && !attribution.was_interrupted() && !(options.stop && options.stop()));
  return attribution.compiles();
}

void close_difference(Divergence& divergence, const Difference& diagnosed, Dialect dialect) {
  const Analysis analysis(divergence.program, dialect);
  divergence.is_located = false;
  const std::vector<bool> explained = statements_affecting(analysis, diagnosed.tensor);
  std::erase_if(divergence.open, [&](const Difference& other) {
    return std::ranges::equal(statements_affecting(analysis, other.tensor), explained, std::less_equal<>());
  });
}

}  // namespace conform
