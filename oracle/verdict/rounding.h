#pragma once

#include <cstdint>

#include "engine/tensor/dtype.h"

// The rule that tells rounding error from a wrong value, for the results and gradients of both cases and
// scripts. It compares the compiled run's error with the noise, which is how far eager mode's own result
// moves when its ops round differently. The rule has no absolute tolerance, so it works the same at any
// scale.
namespace conform {

// The size of a set of elements, or of the difference between two such sets.
struct Magnitude {
  double largest = 0;
  double norm = 0;
  // The component of a difference in the direction of the eager values. Random noise averages out in this
  // measure, but a wrong scale factor does not.
  double along = 0;
  // The number of integers that differ, and of floats that are finite in only one run. The other measures
  // ignore these elements.
  std::int64_t mismatches = 0;
};

// The measurements of one tensor, or of some of its elements.
struct RoundingEvidence {
  DType dtype = DType::Float32;
  Magnitude value;  // Of the eager run.
  Magnitude error;  // Of the compiled run, against the eager run.
  Magnitude noise;  // For each measure, the largest error among eager runs that round differently.
};

// The greatest error that rounding explains.
Magnitude allowed_error(const RoundingEvidence& evidence);

bool exceeds_rounding(const RoundingEvidence& evidence);

// The relative error that is allowed even without any noise. It is zero for bool and the integers.
double relative_floor(DType dtype);

}  // namespace conform
