#pragma once

#include <string>
#include <vector>

#include "oracle/verdict/tolerance.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// Tensors of a run that returned are numbered inputs first, then outputs.
inline int tensor_count(const Observation& run) {
  return static_cast<int>(run.inputs.size() + run.outputs.size());
}
inline const Array& tensor_of(const Observation& run, int tensor) {
  const int inputs = static_cast<int>(run.inputs.size());
  return tensor < inputs ? run.inputs[tensor] : run.outputs[tensor - inputs];
}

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
  int tensor = -1;  // The one that differs, if both returned.
};

// The first way in which the target's eager run contradicts the engine.
FoundGap find_gap(const Case& program, const Reference& reference, const Observation& eager, Noise& noise);

}  // namespace conform
