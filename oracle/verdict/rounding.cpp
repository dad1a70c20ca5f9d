#include "oracle/verdict/rounding.h"

#include <algorithm>

namespace conform {
namespace {

// A few perturbed runs underestimate the noise of a single element, so that needs a wide margin. They
// estimate well the noise that is spread over many elements.
constexpr double kMarginForOneElement = 16;
constexpr std::int64_t kMarginForManyElements = 4;

// If only one run rounds a constant to 16 bits, every element is scaled by the same factor. A scale error
// below this fraction is therefore accepted.
constexpr double kLeastWrongFactor = 0.01;

}  // namespace

double relative_floor(DType dtype) {
  if (is_integral(dtype)) return 0;
  // These are the defaults of torch.testing.assert_close, except for float64, whose default would accept a
  // result that was computed in float32.
  if (dtype == DType::Float16) return 1e-3;
  if (dtype == DType::BFloat16) return 1.6e-2;
  return dtype == DType::Float64 ? 1e-11 : 1.3e-6;
}

Magnitude allowed_error(const RoundingEvidence& evidence) {
  const Magnitude& value = evidence.value;
  const Magnitude& noise = evidence.noise;
  const double concentration = noise.norm > 0 ? std::min(1.0, noise.largest / noise.norm) : 1;
  const double margin = std::max<double>(kMarginForManyElements, kMarginForOneElement * concentration);
  const double floor = relative_floor(evidence.dtype);
  return {.largest = margin * noise.largest + floor * value.largest,
          .norm = margin * noise.norm + floor * value.norm,
          .along = margin * noise.along + std::max(floor, kLeastWrongFactor) * value.norm,
          .mismatches = kMarginForManyElements * noise.mismatches};
}

bool exceeds_rounding(const RoundingEvidence& evidence) {
  const Magnitude& error = evidence.error;
  const Magnitude allowed = allowed_error(evidence);
  return error.largest > allowed.largest || error.norm > allowed.norm || error.along > allowed.along ||
         error.mismatches > allowed.mismatches;
}

}  // namespace conform
