#pragma once

#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/reducer/reducer.h"

namespace conform {

struct DiagnosisOptions {
  ReduceOptions limits;             // With the stage that the reduction's judgement is of.
  std::vector<std::string> models;  // The faults that may explain it.
  std::vector<std::string> found;   // Those of them that the target has already shown.
  bool blame = true;                // Switch stages and passes off.
  bool generalize = true;           // Swap ops.
};

// A variation of a case, and what became of it.
struct Experiment {
  Case program;
  int step = 0;  // As in Variation.
  Judgement judgement;
  bool diverges() const { return judgement.verdict == Verdict::Diverge; }
};

// The experiments on a case that can lose no statement.
class Diagnosis {
 public:
  // Makes them, and adds their compiles to the reduction's runs.
  Diagnosis(Reduction& cut, Target& target, DiagnosisOptions options);

  // For the same case after polishing. It may try the swaps again.
  void update(Reduction& polished, Target& target);

  // The cause has one showing, and the id that it would get if no other had that.
  Cause cause(const Reduction& reduction) const;

 private:
  DiagnosisOptions options_;
  Dialect dialect_;
  std::string stage_;
  Words passes_;
  std::vector<const Op*> ops_;  // Of the case that was varied.
  std::vector<Experiment> experiments_;
};

}  // namespace conform
