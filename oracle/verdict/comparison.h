#pragma once

#include <string>
#include <vector>

#include "oracle/verdict/noise.h"
#include "oracle/verdict/verdict.h"

namespace conform {

struct Comparison {
  std::vector<Difference> differences;
  Doubt excused = Doubt::Exact;  // If greater: a tensor differs that is too doubtful to count.
};

// Compares a target's two runs, which returned as many tensors each. The reference says how exact each
// tensor is.
Comparison compare_runs(const Execution& execution, const Reference& reference, Noise& noise, bool strides);

struct FoundGap {
  Gap kind = Gap::None;
  std::string description;
  std::optional<Observed> tensor;  // The one that differs, if both returned.
};

// The first way in which the target's eager run contradicts the engine.
FoundGap find_gap(const Case& program, const Reference& reference, const Observation& eager, Noise& noise);

}  // namespace conform
