#include "oracle/verdict/noise.h"

#include <algorithm>
#include <cmath>

#include "engine/eager/uses.h"
#include "engine/ops/exactness.h"
#include "oracle/verdict/rounding.h"
#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

constexpr int kJitteredRuns = 8;

// Jitter is added between ops, so it misses cancellation inside an op such as a scan or a matrix product.
// There an element's error scales with the other elements. So every element's noise is at least this fraction
// of one unit in the last place of the largest element.
constexpr double kNoiseFromNeighbours = 1.0 / 16;

// The same tensor in a run with other rounding. It is null if that run took another path and so raised or
// gave another shape.
const Array* counterpart(const Observation& run, Observed tensor, const Array& native) {
  if (!run.returned()) return nullptr;
  const Array& array = run.at(tensor);
  return array.shape == native.shape ? &array : nullptr;
}

}  // namespace

void Noise::evaluate_once() {
  if (!jittered_.empty()) return;
  wide_ = evaluate(program_, dialect_, {.rounding = {.mode = Rounding::Mode::Wide}}).observation;
  for (std::uint64_t seed = 1; seed <= kJitteredRuns; ++seed) {
    const Rounding rounding{.mode = Rounding::Mode::Jittered, .seed = seed};
    jittered_.push_back(evaluate(program_, dialect_, {.rounding = rounding}).observation);
  }
}

std::optional<std::int64_t> Noise::judge(std::span<const Element> elements, DType dtype) {
  const auto alone = [](double size) { return Magnitude{size, size, size}; };
  const auto add = [](Magnitude& whole, double size) {
    whole.largest = std::max(whole.largest, size);
    whole.norm = whole.along = std::hypot(whole.norm, size);
  };
  RoundingEvidence whole{.dtype = dtype};
  std::int64_t worst = 0;
  for (std::int64_t i = 0; i < std::ssize(elements); ++i) {
    const Element& element = elements[i];
    if (!std::isfinite(element.noise)) continue;
    if (exceeds_rounding({dtype, alone(element.value), alone(element.error), alone(element.noise)})) return i;
    if (element.error > whole.error.largest) worst = i;
    add(whole.value, element.value);
    add(whole.error, element.error);
    add(whole.noise, element.noise);
  }
  if (exceeds_rounding(whole)) return worst;
  if (whole.value.norm > 0)
    unseen_error_ = std::max(unseen_error_, allowed_error(whole).norm / whole.value.norm);
  return std::nullopt;
}

std::optional<std::int64_t> Noise::first_wrong(Observed tensor, const Array& native, const Array& trusted,
                                               const Array& suspect) {
  std::vector<Element> elements(native.data.size());
  for (std::int64_t i = 0; i < native.numel(); ++i)
    elements[i] = {finite_size(trusted, i), distance(trusted, suspect, i)};
  if (!judge(elements, native.dtype)) return std::nullopt;

  evaluate_once();
  const Array* wide = counterpart(wide_, tensor, native);
  const Array& truth = wide != nullptr ? *wide : native;
  std::vector<const Array*> samples = {&native};
  for (const Observation& run : jittered_) {
    if (const Array* sample = counterpart(run, tensor, native)) samples.push_back(sample);
  }
  const double least_noise =
      is_integral(native.dtype) ? 0 : kNoiseFromNeighbours * epsilon(native.dtype) * largest_finite(truth);
  for (std::int64_t i = 0; i < native.numel(); ++i) {
    Element& element = elements[i];
    const double error = distance(truth, suspect, i);
    element.error = error > distance(truth, trusted, i) ? std::min(element.error, error) : 0;
    element.noise = least_noise;
    for (const Array* sample : samples) element.noise = std::max(element.noise, distance(truth, *sample, i));
  }
  return judge(elements, native.dtype);
}

std::optional<std::int64_t> Noise::first_wrong_unmodelled(const Array& eager, const Array& compiled) {
  if (is_integral(eager.dtype)) return first_mismatch(eager, compiled);
  // Terms as large as the inputs may cancel and leave only their rounding errors, so the noise scales with
  // the inputs.
  double scale = program_.inputs.empty() ? 1 : 0;
  for (const Input& input : program_.inputs) scale = std::max(scale, largest_finite(input.value));
  const DType dtype = narrowest_float(program_, eager.dtype);
  const double noise = function_noise(dtype, scale);
  std::vector<Element> elements(eager.data.size());
  for (std::int64_t i = 0; i < eager.numel(); ++i)
    elements[i] = {finite_size(eager, i), distance(eager, compiled, i), noise};
  return judge(elements, dtype);
}

std::optional<std::int64_t> Noise::first_wrong_gradient(const Array& eager, const Array& compiled,
                                                        const Array* spread) {
  // Even a float64 gradient may pass through float32.
  const DTypeSet used = dtypes_used(program_, dialect_);
  const DType dtype = used.has(DType::BFloat16)  ? DType::BFloat16
                      : used.has(DType::Float16) ? DType::Float16
                                                 : DType::Float32;
  const double least_noise =
      largest_finite(eager) * std::max(epsilon(DType::Float32), kNoiseFromNeighbours * epsilon(dtype));
  std::vector<Element> elements(eager.data.size());
  for (std::int64_t i = 0; i < eager.numel(); ++i) {
    // Where eager mode's gradient is NaN or infinite, there is no derivative to get wrong.
    if (!std::isfinite(std::abs(as_complex(eager.data[i], eager.dtype)))) continue;
    elements[i] = {finite_size(eager, i), distance(eager, compiled, i),
                   std::max(least_noise, spread != nullptr ? spread->real(i) : 0)};
  }
  return judge(elements, dtype);
}

}  // namespace conform
