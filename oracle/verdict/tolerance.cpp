#include "oracle/verdict/tolerance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/ops/exactness.h"

namespace conform {
namespace {

constexpr int kJitteredRuns = 8;

// A few samples understate the spread, and a framework's exp or tanh errs by more than the jitter does.
constexpr double kSpreadMargin = 16;

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  const double gap = std::abs(a - b);
  return std::isnan(gap) ? std::numeric_limits<double>::infinity() : gap;
}

double distance(Complex a, Complex b) {
  return std::hypot(distance(a.real(), b.real()), distance(a.imag(), b.imag()));
}

Complex element(const Array& array, std::int64_t i) { return as_complex(array.data[i], array.dtype); }

double finite_size(Complex value) {
  const double size = std::abs(value);
  return std::isfinite(size) ? size : 0;
}

bool is_close(const Array& expected, const Array& actual, std::int64_t i, Tolerance tolerance) {
  if (expected.data[i] == actual.data[i]) return true;
  if (is_integral(expected.dtype)) return false;
  const Complex value = element(expected, i);
  return distance(value, element(actual, i)) <= tolerance.absolute + tolerance.relative * finite_size(value);
}

// Other roundings may send a program another way, and then say nothing about this tensor.
const Array* counterpart(const Observation& run, Observed tensor, const Array& native) {
  if (!run.returned()) return nullptr;
  const Array& array = run.at(tensor);
  return array.shape == native.shape ? &array : nullptr;
}

}  // namespace

Tolerance default_tolerance(DType dtype, Dialect dialect) {
  if (is_integral(dtype)) return {};
  // Those of torch.testing.assert_close. paddle.allclose has one pair, too fine for 16-bit floats.
  if (dtype == DType::Float16) return {1e-3, 1e-5};
  if (dtype == DType::BFloat16) return {1.6e-2, 1e-5};
  if (dialect == Dialect::Paddle) return {1e-5, 1e-8};
  return dtype == DType::Float64 ? Tolerance{1e-7, 1e-7} : Tolerance{1.3e-6, 1e-5};
}

Tolerance strict_tolerance(DType dtype, Dialect dialect) {
  return dtype == DType::Float64 ? Tolerance{1e-11, 1e-13} : default_tolerance(dtype, dialect);
}

Tolerance unguided_tolerance(const Case& program, DType dtype, Dialect dialect) {
  if (is_integral(dtype)) return {};
  // Arithmetic on integers gives float32.
  const auto meet = [&](DType other) {
    dtype = std::ranges::max(dtype, is_integral(other) ? DType::Float32 : other, {}, epsilon);
  };
  for (const Input& input : program.inputs) meet(input.value.dtype);
  for (const std::vector<Statement>* lines : {&program.setup, &program.body, &program.after}) {
    for (const Statement& statement : *lines) {
      for (const Arg& arg : statement.args) {
        if (arg.is(Arg::Kind::DType)) meet(arg.dtype());
      }
    }
  }
  return strict_tolerance(dtype, dialect);
}

std::optional<std::int64_t> first_mismatch(const Array& expected, const Array& actual, Tolerance tolerance) {
  for (std::int64_t i = 0; i < std::ssize(expected.data); ++i) {
    if (!is_close(expected, actual, i, tolerance)) return i;
  }
  return std::nullopt;
}

void Noise::evaluate_once() {
  if (!jittered_.empty()) return;
  wide_ = evaluate(program_, dialect_, {.rounding = {.mode = Rounding::Mode::Wide}}).observation;
  for (std::uint64_t seed = 1; seed <= kJitteredRuns; ++seed) {
    const Rounding rounding{.mode = Rounding::Mode::Jittered, .seed = seed};
    jittered_.push_back(evaluate(program_, dialect_, {.rounding = rounding}).observation);
  }
}

std::optional<std::int64_t> Noise::first_wrong(Observed tensor, const Array& native, const Array& trusted,
                                               const Array& suspect, Tolerance tolerance) {
  const auto first = first_mismatch(trusted, suspect, tolerance);
  if (!first) return std::nullopt;

  evaluate_once();
  const Array* wide = counterpart(wide_, tensor, native);
  const Array& truth = wide != nullptr ? *wide : native;
  std::vector<const Array*> samples = {&native};
  for (const Observation& run : jittered_) {
    if (const Array* sample = counterpart(run, tensor, native)) samples.push_back(sample);
  }

  // Jitter comes between ops and misses cancellation inside one, as in a scan or a matrix product. There
  // the error scales with the neighbours rather than with the element.
  double largest = 0;
  for (std::int64_t i = 0; i < native.numel(); ++i)
    largest = std::max(largest, finite_size(element(truth, i)));
  const double floor = is_integral(native.dtype) ? 0 : epsilon(native.dtype) * largest;

  for (std::int64_t i = *first; i < native.numel(); ++i) {
    if (is_close(trusted, suspect, i, tolerance)) continue;
    const Complex exact = element(truth, i);
    double spread = 0;
    for (const Array* sample : samples) spread = std::max(spread, distance(exact, element(*sample, i)));
    const double error = distance(exact, element(suspect, i));
    if (error > distance(exact, element(trusted, i)) && error > kSpreadMargin * spread + floor) return i;
  }
  return std::nullopt;
}

}  // namespace conform
