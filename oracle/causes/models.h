#pragma once

#include <span>
#include <string>
#include <vector>

#include "oracle/verdict/symptom.h"

// The built-in compiler with planted faults on, as a theory of what a target does.
namespace conform {

// The faults that may stand for the target's bugs: those that it is known to have, and for builtin all.
std::vector<std::string> models_for(const TargetInfo& target);

// What a campaign calls a cause that the fault explains.
std::string finding_of_model(const std::string& fault);

// What the static side would do if those faults were the target's only bugs.
class Prediction {
 public:
  Prediction(const Case& program, Dialect dialect, std::vector<std::string> faults,
             std::vector<std::string> disabled_passes = {});

  // Whether it is other than the engine's result for the case.
  bool diverges_from(const Reference& reference) const;

  // Whether the target's static side is as predicted: in what the symptom concerns, or in everything.
  bool explains(const Judgement& judgement, const Symptom& symptom) const;
  bool explains_all(const Judgement& judgement) const;

 private:
  Dialect dialect_;
  Observation result_;
};

// One of `faults` that explains the symptom alone, or else one that they can't explain it together without.
// Empty if there is none.
std::string explaining_fault(const Case& program, Dialect dialect, const Judgement& judgement,
                             const Symptom& symptom, std::span<const std::string> faults);

}  // namespace conform
