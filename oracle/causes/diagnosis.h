#pragma once

#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/reducer.h"

namespace conform {

struct DiagnosisOptions {
  ReduceOptions limits;             // With the stage that the reduction's judgement is of.
  std::vector<std::string> models;  // The faults that may explain it.
  std::vector<std::string> found;   // Those of them that the target has already shown.
  bool blame = true;                // Switch stages and passes off.
  bool generalize = true;           // Swap ops.
  const Cause* blamed = nullptr;    // Of a larger form of the case: its stage and passes are taken over.
};

// Experiments on a minimal case, and adds their compiles to its runs. The cause has one showing, and the id
// that it would get if no other had that.
Cause diagnose(Reduction& minimal, Target& target, DiagnosisOptions options);

}  // namespace conform
