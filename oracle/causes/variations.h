#pragma once

#include <vector>

#include "oracle/verdict/pack.h"

namespace conform {

// A minimal case with one thing changed, to learn whether the bug depends on it.
struct Variation {
  Trial trial;
  static constexpr int kOtherData = -1;
  static constexpr int kUsedFurther = -2;  // What was returned goes through one more op.
  int step = kOtherData;                   // Or the statement of the body that has another op of its role.
};

// Those that the engine finds as defined or as illegal as the case, which is in single assignment.
std::vector<Variation> variations_of(const Case& minimal, const Reference& reference, Dialect dialect);

}  // namespace conform
