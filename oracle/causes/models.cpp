#include "oracle/causes/models.h"

#include <algorithm>

#include "engine/compiler/runtime.h"
#include "oracle/verdict/comparison.h"

namespace conform {
namespace {

const FaultEntry& entry_of(const std::string& fault) {
  return *std::ranges::find(fault_table(), fault, &FaultEntry::name);
}

bool is_known_on(const FaultEntry& entry, const std::string& target) {
  return entry.targets.find(" " + target + " ") != std::string_view::npos;
}

// Paddle's reuse of buffers is a bug of its own, which its other faults must not explain away.
CompilerOptions model_options(Dialect dialect, std::vector<std::string> faults,
                              std::vector<std::string> disabled) {
  const bool paddles =
      std::ranges::all_of(faults, [](const auto& name) { return is_known_on(entry_of(name), "paddle"); });
  CompilerOptions options{
      .dialect = dialect, .faults = std::move(faults), .disabled_passes = std::move(disabled)};
  if (paddles) options.disabled_passes.emplace_back("reinplace");
  return options;
}

// Within the dialect's tolerance, or without one exactly.
bool same_tensor(const Observation& a, const Observation& b, int tensor, std::optional<Dialect> dialect) {
  const Array& ours = tensor_of(a, tensor);
  const Array& theirs = tensor_of(b, tensor);
  if (ours.dtype != theirs.dtype || ours.shape != theirs.shape) return false;
  return !first_mismatch(ours, theirs, dialect ? default_tolerance(ours.dtype, *dialect) : Tolerance{});
}

bool are_comparable(const Observation& a, const Observation& b) {
  return a.returned() && b.returned() && tensor_count(a) == tensor_count(b);
}

bool same_results(const Observation& a, const Observation& b, Dialect dialect) {
  if (!are_comparable(a, b)) return !a.returned() && !b.returned();
  for (int tensor = 0; tensor < tensor_count(a); ++tensor) {
    if (!same_tensor(a, b, tensor, dialect)) return false;
  }
  return a.aliases == b.aliases;
}

}  // namespace

std::vector<std::string> models_for(const TargetInfo& target) {
  std::vector<std::string> faults;
  for (const FaultEntry& entry : fault_table()) {
    if (target.name == "builtin" || is_known_on(entry, target.name)) faults.emplace_back(entry.name);
  }
  return faults;
}

std::string finding_of_model(const std::string& fault) {
  const FaultEntry& entry = entry_of(fault);
  return std::string(entry.finding.empty() ? entry.name : entry.finding);
}

Prediction::Prediction(const Case& program, Dialect dialect, std::vector<std::string> faults,
                       std::vector<std::string> disabled_passes)
    : dialect_(dialect),
      result_(run_compiled(
          program, Compiler(model_options(dialect, std::move(faults), std::move(disabled_passes))))) {}

bool Prediction::diverges_from(const Reference& reference) const {
  return !same_results(result_, reference.observation, dialect_);
}

bool Prediction::explains(const Judgement& judgement, const Symptom& symptom) const {
  const Observation& seen = judgement.execution.compiled;
  if (symptom.is_illegal_accepted()) return result_.returned();
  // That both raise says nothing of why.
  if (symptom.kind == Kind::Legality) return result_.end == seen.end && result_.error == seen.error;
  if (symptom.tensor < 0 || symptom.kind == Kind::Stride || !are_comparable(result_, seen)) return false;
  if (symptom.kind != Kind::Alias) {
    // A fault with no effect would pass for any difference within the tolerance.
    return !same_tensor(result_, judgement.execution.eager, symptom.tensor, std::nullopt) &&
           same_tensor(result_, seen, symptom.tensor, dialect_);
  }
  return std::ranges::all_of(judgement.differences, [&](const Difference& found) {
    if (found.kind != Kind::Alias || found.tensor != symptom.tensor) return true;
    const std::pair pair(found.other, found.tensor);
    return std::ranges::binary_search(result_.aliases, pair) ==
           std::ranges::binary_search(seen.aliases, pair);
  });
}

bool Prediction::explains_all(const Judgement& judgement) const {
  return same_results(result_, judgement.execution.compiled, dialect_);
}

std::string explaining_fault(const Case& program, Dialect dialect, const Judgement& judgement,
                             const Symptom& symptom, std::span<const std::string> faults) {
  const auto explain = [&](std::vector<std::string> some) {
    return Prediction(program, dialect, std::move(some)).explains(judgement, symptom);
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

}  // namespace conform
