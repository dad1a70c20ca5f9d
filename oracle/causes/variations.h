#pragma once

#include <vector>

#include "oracle/reducer/reducer.h"
#include "oracle/verdict/pack.h"

namespace conform {

// A minimal case with one thing changed, to learn whether the bug depends on it.
struct Variation {
  static constexpr int kOtherData = -1;
  static constexpr int kUsedFurther = -2;  // What was returned goes through one more op.
  static constexpr int kAlone = -3;        // It is a part of the case: one statement, or no warm-up call.

  Case program;
  int step = kOtherData;  // Or the statement of the body that has another op of its role.
  Judgement judgement;
};

// Judges those that the engine finds as defined or as illegal as the case, and adds the compiles to its runs.
// Without `swaps` only the data vary. It gives those that could be compared.
std::vector<Variation> judge_variations(Reduction& minimal, Target& target, const PackOptions& options,
                                        bool swaps);

}  // namespace conform
