#include "oracle/verdict/gradients.h"

#include <algorithm>
#include <cmath>

#include "engine/eager/uses.h"
#include "engine/ops/exactness.h"

namespace conform {
namespace {

// A few disturbed runs understate the spread.
constexpr double kGradientMargin = 8;
constexpr double kLeastRelative = 1e-5;

// Terms of the seeds' size may cancel, and leave their rounding errors behind.
constexpr double kLargestSeed = 100;

Tolerance tolerance_of_case(const Noise& noise) {
  const DTypeSet used = dtypes_used(noise.program(), noise.dialect());
  return gradient_tolerance(used.has(DType::BFloat16)  ? DType::BFloat16
                            : used.has(DType::Float16) ? DType::Float16
                                                       : DType::Float32);
}

bool gradients_differ(const Array& eager, const Array& compiled, const Array* spread, Tolerance tolerance) {
  const auto value_at = [](const Array& array, std::int64_t i) {
    return as_complex(array.data[i], array.dtype);
  };
  double floor = tolerance.absolute;
  for (std::int64_t i = 0; i < eager.numel(); ++i) {
    const double size = std::abs(value_at(eager, i));
    if (std::isfinite(size)) floor = std::max(floor, tolerance.relative * size);
  }
  for (std::int64_t i = 0; i < eager.numel(); ++i) {
    const double limit = floor + (spread != nullptr ? kGradientMargin * spread->real(i) : 0);
    // Where eager mode has no number, there is no derivative to get wrong.
    if (!std::isfinite(std::abs(value_at(eager, i))) || !std::isfinite(limit)) continue;
    const double error = std::abs(value_at(eager, i) - value_at(compiled, i));
    if (std::isnan(error) || error > limit) return true;
  }
  return false;
}

}  // namespace

Tolerance gradient_tolerance(DType dtype) {
  const double relative = std::max(kGradientMargin * epsilon(dtype), kLeastRelative);
  return {relative, relative * kLargestSeed};
}

std::vector<Difference> compare_gradients(const Execution& execution, const Noise& noise) {
  std::vector<Difference> differences;
  for (const auto& entry : execution.eager.gradients) {
    const int input = entry.first;
    const Array& eager = entry.second;
    const Observed tensor = Observed::gradient(input);
    if (!execution.compiled.has(tensor)) continue;
    const Array& compiled = execution.compiled.at(tensor);
    const Array* spread = execution.spreads.contains(input) ? &execution.spreads.at(input) : nullptr;
    const auto differ = [&](Tolerance tolerance) {
      return gradients_differ(eager, compiled, spread, tolerance);
    };
    if (eager.dtype != compiled.dtype || eager.shape != compiled.shape ||
        (differ(gradient_tolerance(DType::Float32)) && differ(tolerance_of_case(noise))))
      differences.push_back({.kind = Kind::Gradient, .tensor = tensor});
  }
  return differences;
}

std::vector<Difference> compare_autograd(const Execution& execution) {
  std::vector<Difference> differences;
  for (const Observed tensor : execution.eager.tensors()) {
    if (execution.eager.autograd_of(tensor) != execution.compiled.autograd_of(tensor))
      differences.push_back({.kind = Kind::Gradient, .tensor = tensor});
  }
  return differences;
}

}  // namespace conform
