#include "oracle/causes/simulated_bugs.h"

#include <algorithm>

#include "engine/compiler/passes.h"
#include "engine/compiler/runtime.h"
#include "engine/eager/control_flow.h"
#include "oracle/causes/stand_ins.h"
#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

const FaultEntry& entry_of(const std::string& fault) {
  return *std::ranges::find(fault_table(), fault, &FaultEntry::name);
}

// Paddle's buffer reuse has a separate bug. Simulations of its other bugs run without the `reinplace` pass,
// so that they don't match that one too.
CompilerOptions simulation_options(Dialect dialect, std::vector<std::string> faults,
                                   std::vector<std::string> disabled) {
  const bool has_paddle_fault = std::ranges::any_of(
      faults, [](const auto& name) { return entry_of(name).framework == Dialect::Paddle; });
  CompilerOptions options{
      .dialect = dialect, .faults = std::move(faults), .disabled_passes = std::move(disabled)};
  if (has_paddle_fault) options.disabled_passes.emplace_back("reinplace");
  return options;
}

// Compares with the dialect's default tolerance, or exactly if no dialect is given.
bool same_tensor(const Observation& a, const Observation& b, Observed tensor,
                 std::optional<Dialect> dialect) {
  const Array& ours = a.at(tensor);
  const Array& theirs = b.at(tensor);
  if (ours.dtype != theirs.dtype || ours.shape != theirs.shape) return false;
  return !first_mismatch(ours, theirs, dialect ? default_tolerance(ours.dtype, *dialect) : Tolerance{});
}

bool are_comparable(const Observation& a, const Observation& b) {
  return a.returned() && b.returned() && a.tensors() == b.tensors();
}

bool same_results(const Observation& a, const Observation& b, Dialect dialect) {
  if (!are_comparable(a, b)) return !a.returned() && !b.returned();
  for (const Observed tensor : a.tensors()) {
    if (!same_tensor(a, b, tensor, dialect)) return false;
  }
  return a.aliases == b.aliases;
}

// What the compiled function would do if those faults were the target's only bugs.
Observation predict(const Case& program, Dialect dialect, std::vector<std::string> faults,
                    std::vector<std::string> disabled = {}) {
  const Compiler compiler(simulation_options(dialect, std::move(faults), std::move(disabled)));
  if (uses_only_basic_features(program)) return run_compiled(program, compiler);
  std::optional<Case> modelled = to_straight_line(program, dialect);
  if (modelled) modelled = with_stand_ins(std::move(*modelled), dialect);
  return modelled ? run_compiled(*modelled, compiler) : Observation();
}

// Whether the compiled run matches the prediction in the tensor or error that the difference is about.
bool explains(const Observation& predicted, const Judgement& judgement, const Difference& difference,
              Dialect dialect) {
  const Observation& seen = judgement.execution.compiled;
  if (difference.kind == Kind::Gradient) return false;  // The built-in compiler has no autograd.
  if (difference.kind == Kind::Legality && difference.side == Side::Eager)
    return predicted.returned() && !judgement.reference.observation.returned();
  // It is not enough that both raise: the error has to be the same.
  if (difference.kind == Kind::Legality) return predicted.end == seen.end && predicted.error == seen.error;
  if (!difference.tensor || difference.kind == Kind::Stride || !are_comparable(predicted, seen)) return false;
  if (difference.kind == Kind::Alias) {
    const ObservedPair pair = difference.alias();
    return std::ranges::binary_search(predicted.aliases, pair) ==
           std::ranges::binary_search(seen.aliases, pair);
  }
  // The prediction must differ from eager mode. Otherwise a fault with no effect would match every difference
  // that is within the tolerance.
  return !same_tensor(predicted, judgement.execution.eager, *difference.tensor, std::nullopt) &&
         same_tensor(predicted, seen, *difference.tensor, dialect);
}

// Whether the faults predict the case. If a blamed pass also exists in the built-in compiler, switching it
// off has to cure the simulation too.
bool explain_with_blame(const std::vector<std::string>& faults, const Reduction& minimal,
                        const TargetInfo& target, const Words& passes) {
  const auto explain_without = [&](std::vector<std::string> disabled) {
    return explains(predict(minimal.program, target.dialect, faults, std::move(disabled)), minimal.judgement,
                    minimal.difference, target.dialect);
  };
  return explain_without({}) && std::ranges::none_of(pass_table(), [&](const Pass& pass) {
           const std::string name(pass.name);
           return target.stages.empty() && passes.contains(name) && explain_without({name});
         });
}

// Whether the simulation makes a tensor wrong that the target gets right. Tensors that the target gets wrong
// are ignored, since another bug may be responsible for them.
bool predicts_extra_errors(const Observation& predicted, const Judgement& judgement, Dialect dialect) {
  const Observation& right = judgement.reference.observation;
  const Observation& seen = judgement.execution.compiled;
  if (differences_of(judgement).empty()) return !same_results(predicted, right, dialect);
  return are_comparable(predicted, right) && are_comparable(seen, right) &&
         std::ranges::any_of(right.tensors(), [&](Observed tensor) {
           return same_tensor(seen, right, tensor, dialect) &&
                  !same_tensor(predicted, right, tensor, dialect);
         });
}

// Fills in the simulation's counts, and returns the number of variations whose results `faults` predict
// completely. Returns -1 if they matched the minimal case by coincidence: they mispredict it with other data,
// or they break a part of it that the target gets right alone.
int score(BugSimulation& simulation, const std::vector<std::string>& faults,
          const std::vector<Variation>& variations, const TargetInfo& target) {
  const Dialect dialect = target.dialect;
  int predicted = 0;
  int misses = 0;
  for (const auto& [program, step, judgement] : variations) {
    const Observation result = predict(program, dialect, faults);
    const std::vector<Difference> differences = differences_of(judgement);
    if (step == Variation::kAlone) {
      if (predicts_extra_errors(predict(program, dialect, {simulation.fault}), judgement, dialect)) return -1;
      continue;
    }
    predicted += same_results(result, judgement.execution.compiled, dialect) ? 1 : 0;
    if (!same_results(result, judgement.reference.observation, dialect)) {
      ++simulation.predictions;
      simulation.correct_predictions += differences.empty() ? 0 : 1;
    }
    if (differences.empty()) continue;
    if (step == Variation::kOtherData && !explains(result, judgement, differences[0], dialect)) return -1;
    misses +=
        explaining_fault(program, dialect, judgement, differences[0], simulated_bugs_for(target)).empty() ? 1
                                                                                                          : 0;
  }
  simulation.complete = 5 * misses <= simulation.predictions;
  return predicted;
}

}  // namespace

std::vector<std::string> simulated_bugs_for(const TargetInfo& target) {
  const FrameworkTarget* framework = framework_of(target);
  std::vector<std::string> faults;
  for (const FaultEntry& entry : fault_table()) {
    if (framework == nullptr ? target.name == kBuiltin
                             : std::ranges::count(framework->simulated_bugs, entry.name) > 0)
      faults.emplace_back(entry.name);
  }
  return faults;
}

std::string cause_id_for_fault(const std::string& fault) {
  const FaultEntry& entry = entry_of(fault);
  return std::string(entry.finding.empty() ? entry.name : entry.finding);
}

std::vector<std::string> faults_of(std::span<const Cause> causes, bool trusted_only) {
  Words faults;
  for (const Cause& cause : causes) {
    if (trusted_only ? cause.simulation.is_trusted() : !cause.simulation.fault.empty())
      faults.insert(cause.simulation.fault);
  }
  return {faults.begin(), faults.end()};
}

std::optional<bool> predicts_divergence(const std::string& fault, const Case& program,
                                        const Reference& reference, Dialect dialect) {
  const Observation predicted = predict(program, dialect, {fault});
  if (predicted.end == Observation::End::NotRun || predicted.error.find(kStandIn) != std::string::npos)
    return std::nullopt;
  return !same_results(predicted, reference.observation, dialect);
}

std::string explaining_fault(const Case& program, Dialect dialect, const Judgement& judgement,
                             const Difference& difference, std::span<const std::string> faults) {
  const auto explain = [&](std::vector<std::string> some) {
    return explains(predict(program, dialect, std::move(some)), judgement, difference, dialect);
  };
  for (const std::string& fault : faults) {
    if (explain({fault})) return fault;
  }
  std::vector<std::string> needed(faults.begin(), faults.end());
  if (needed.size() < 2 || !explain(needed)) return {};
  for (const std::string& fault : faults) {
    std::erase(needed, fault);
    if (!explain(needed)) return fault;
  }
  return {};
}

// Several faults may predict a case this small, so they are ranked. A fault may also predict it only together
// with the faults that were found before.
BugSimulation choose_simulation(const Reduction& minimal, const std::vector<Variation>& variations,
                                const TargetInfo& target, const std::vector<std::string>& found,
                                const Words& passes) {
  BugSimulation best;
  std::tuple<int, bool, bool> best_rank = {0, false, false};
  for (const std::string& fault : simulated_bugs_for(target)) {
    std::vector<std::string> others = found;
    const bool is_found = std::erase(others, fault) > 0;
    std::vector<std::string> together = others;
    together.push_back(fault);
    const bool alone = explain_with_blame({fault}, minimal, target, passes);
    if (!alone && (!explain_with_blame(together, minimal, target, passes) ||
                   explain_with_blame(others, minimal, target, {})))
      continue;
    BugSimulation simulation{fault};
    const int predicted = score(simulation, alone ? std::vector{fault} : together, variations, target);
    const bool in_full = same_results(predict(minimal.program, target.dialect, together),
                                      minimal.judgement.execution.compiled, target.dialect);
    const std::tuple rank(predicted + (in_full ? 2 : 1), is_found, alone);
    if (predicted < 0 || rank <= best_rank) continue;
    best = std::move(simulation);
    best_rank = rank;
  }
  return best;
}

}  // namespace conform
