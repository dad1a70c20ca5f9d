#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/causes/variations.h"

// Simulated bugs. The built-in compiler, with a planted fault switched on, predicts what a target with that
// bug would compute.
namespace conform {

// The faults that may simulate the target's bugs: those listed in its target file, or all of them for
// `builtin`.
std::vector<std::string> simulated_bugs_for(const TargetInfo& target);

// The id that a campaign gives to a cause that this fault simulates.
std::string cause_id_for_fault(const std::string& fault);

// The faults that simulate these causes. With `trusted_only`, only those of trusted simulations.
std::vector<std::string> faults_of(std::span<const Cause> causes, bool trusted_only);

// Whether the compiled result would differ from eager mode's if this fault were the target's only bug.
// There is no answer if the built-in compiler can't run the program.
std::optional<bool> predicts_divergence(const std::string& fault, const Case& program,
                                        const Reference& reference, Dialect dialect);

// Returns one of `faults` that predicts the difference exactly. If they only predict it in combination,
// returns one that the combination needs. It is empty if there is none.
std::string explaining_fault(const Case& program, Dialect dialect, const Judgement& judgement,
                             const Difference& difference, std::span<const std::string> faults);

// Chooses the simulated bug that best predicts a minimal case and its variations, if any does. `found` are
// the faults that simulate the target's known causes, and `passes` are the passes to blame.
BugSimulation choose_simulation(const Reduction& minimal, const std::vector<Variation>& variations,
                                const TargetInfo& target, const std::vector<std::string>& found,
                                const Words& passes);

}  // namespace conform
