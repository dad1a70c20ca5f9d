#pragma once

#include <vector>

#include "oracle/reducer/reducer.h"
#include "oracle/verdict/pack.h"

namespace conform {

// A minimal case with one thing changed, to learn whether the bug depends on it.
struct Variation {
  // The values of `step` for variations that don't replace an op.
  static constexpr int kOtherData = -1;
  static constexpr int kUsedFurther = -2;  // Each returned tensor goes through one more op.
  // Only a part of the case: one statement, or the case without warm-up calls.
  static constexpr int kAlone = -3;

  Case program;
  int step = kOtherData;  // The statement of the body whose op was replaced, or one of the constants above.
  Judgement judgement;
};

// Makes variations of a minimal case, judges them, and returns those that could be compared. A variation must
// be defined if the case is, and otherwise illegal for the same reason. Without `swaps`, only the input data
// vary. The compiles are added to `minimal.runs`.
std::vector<Variation> judge_variations(Reduction& minimal, Target& target, const PackOptions& options,
                                        bool swaps);

}  // namespace conform
