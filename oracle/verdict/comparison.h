#pragma once

#include <string>
#include <vector>

#include "oracle/verdict/noise.h"
#include "oracle/verdict/verdict.h"

namespace conform {

struct Comparison {
  std::vector<Difference> differences;
  Reliability excused =
      Reliability::Exact;  // If not Exact, some tensor differs but is too unreliable to count.
};

// Compares a target's eager and compiled runs, which must have returned the same number of tensors. The
// reference says how reliable each tensor is.
Comparison compare_runs(const Execution& execution, const Reference& reference, const Rules& rules,
                        Noise& noise, bool strides);

struct FoundMismatch {
  ReferenceMismatch kind = ReferenceMismatch::None;
  std::string description;
  std::optional<Observed> tensor;  // The tensor that differs, if both the engine and eager mode returned.
};

// The first way in which the target's eager run contradicts the engine.
FoundMismatch find_mismatch(const Case& program, const Reference& reference, const Observation& eager,
                            Noise& noise);

}  // namespace conform
