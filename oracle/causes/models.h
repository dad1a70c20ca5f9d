#pragma once

#include <span>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/causes/variations.h"

// The built-in compiler with planted faults on, as a model of what a target does.
namespace conform {

// The faults that may stand for the target's bugs: those that it is known to have, and for builtin all.
std::vector<std::string> models_for(const TargetInfo& target);

// What a campaign calls a cause that the fault explains.
std::string finding_of_model(const std::string& fault);

// The faults of those causes that have a model, or with `trusted_only` a trusted one.
std::vector<std::string> faults_of(std::span<const Cause> causes, bool trusted_only);

// Whether the compiled result would be other than eager's if that fault were the target's only bug.
bool predicts_divergence(const std::string& fault, const Case& program, const Reference& reference,
                         Dialect dialect);

// One of `faults` that predicts the difference exactly, alone, or else one that they can't predict it
// together without. Empty if there is none.
std::string explaining_fault(const Case& program, Dialect dialect, const Judgement& judgement,
                             const Difference& difference, std::span<const std::string> faults);

// The best model of a minimal case, if any, by what became of its variations. `found` are the faults that the
// target has shown before, and `passes` those to blame.
Model choose_model(const Reduction& minimal, const std::vector<Variation>& variations,
                   const TargetInfo& target, const std::vector<std::string>& found, const Words& passes);

}  // namespace conform
