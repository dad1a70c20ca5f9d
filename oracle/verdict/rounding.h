#pragma once

#include <cstdint>

#include "engine/tensor/dtype.h"

// The one rule that tells rounding from a wrong value, for the results and gradients of cases and of scripts.
// It compares the compiled run's error with the noise: how far eager mode's own result moves when its ops
// round differently. Nothing in it is absolute, so it works alike at any scale.
namespace conform {

// The size of a set of elements, or of the difference between two such sets.
struct Magnitude {
  double largest = 0;
  double norm = 0;
  // The part of a difference that lies along the eager values. Noise averages out of it, and a wrong factor
  // does not.
  double along = 0;
  // The integers that differ, and the floats that are finite on one side only. The other measures leave them
  // out.
  std::int64_t mismatches = 0;
};

// What was measured of one tensor, or of some of its elements.
struct RoundingEvidence {
  DType dtype = DType::Float32;
  Magnitude value;  // Of the eager run.
  Magnitude error;  // Of the compiled run, against the eager run.
  Magnitude noise;  // In each measure, the greatest error of an eager run that rounds differently.
};

// The greatest error that rounding explains.
Magnitude allowed_error(const RoundingEvidence& evidence);

bool exceeds_rounding(const RoundingEvidence& evidence);

// The relative error that is allowed even without any noise. It is zero for bool and the integers.
double relative_floor(DType dtype);

}  // namespace conform
