#include "oracle/verdict/tolerance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/ops/exactness.h"
#include "oracle/verdict/rounding.h"

namespace conform {
namespace {

double absolute_difference(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  const double difference = std::abs(a - b);
  return std::isnan(difference) ? std::numeric_limits<double>::infinity() : difference;
}

}  // namespace

bool is_close(const Array& expected, const Array& actual, std::int64_t i, Tolerance tolerance) {
  if (expected.data[i] == actual.data[i]) return true;
  if (is_integral(expected.dtype)) return false;
  return distance(expected, actual, i) <= tolerance.absolute + tolerance.relative * finite_size(expected, i);
}

Tolerance default_tolerance(DType dtype, Dialect dialect) {
  if (is_integral(dtype)) return {};
  // These are the defaults of torch.testing.assert_close and paddle.allclose. Paddle's are the same for all
  // dtypes and too tight for 16-bit floats, which use PyTorch's.
  if (dialect == Dialect::Paddle && !kHalves.has(dtype)) return {1e-5, 1e-8};
  return dtype == DType::Float64 ? Tolerance{1e-7, 1e-7} : Tolerance{relative_floor(dtype), 1e-5};
}

Tolerance strict_tolerance(DType dtype, Dialect dialect) {
  return dtype == DType::Float64 ? Tolerance{relative_floor(dtype), 1e-13}
                                 : default_tolerance(dtype, dialect);
}

Tolerance promised_tolerance(DType dtype, const Rules& rules) {
  const DType used = rules.computed_in(dtype);
  if (rules.tolerance(dtype) != Tolerance() || is_integral(dtype) || epsilon(used) <= epsilon(dtype))
    return rules.tolerance(dtype);
  return rules.tolerance(used) != Tolerance() ? rules.tolerance(used)
                                              : default_tolerance(used, Dialect::Torch);
}

DType narrowest_float(const Case& program, DType dtype) {
  if (is_integral(dtype)) return dtype;
  const auto meet = [&](DType other) {
    dtype = std::ranges::max(dtype, is_integral(other) ? DType::Float32 : other, {}, epsilon);
  };
  for (const Input& input : program.inputs) meet(input.value.dtype);
  if (program.settings.autocast) meet(*program.settings.autocast);
  for (const std::vector<Statement>* lines : {&program.setup, &program.body, &program.after}) {
    for (const Statement& statement : *lines) {
      for (const Arg& arg : statement.args) {
        if (arg.is(Arg::Kind::DType)) meet(arg.dtype());
      }
      for (const Clause& clause : statement.clauses) {
        if (clause.kind == Clause::Kind::Autocast && !clause.args.empty()) meet(clause.args[0].dtype());
      }
    }
  }
  return dtype;
}

std::optional<std::int64_t> first_mismatch(const Array& expected, const Array& actual, Tolerance tolerance) {
  for (std::int64_t i = 0; i < std::ssize(expected.data); ++i) {
    if (!is_close(expected, actual, i, tolerance)) return i;
  }
  return std::nullopt;
}

double distance(const Array& a, const Array& b, std::int64_t i) {
  const Complex x = as_complex(a.data[i], a.dtype);
  const Complex y = as_complex(b.data[i], b.dtype);
  return std::hypot(absolute_difference(x.real(), y.real()), absolute_difference(x.imag(), y.imag()));
}

double finite_size(const Array& array, std::int64_t i) {
  const double size = std::abs(as_complex(array.data[i], array.dtype));
  return std::isfinite(size) ? size : 0;
}

double largest_finite(const Array& array) {
  double largest = 0;
  for (std::int64_t i = 0; i < std::ssize(array.data); ++i)
    largest = std::max(largest, finite_size(array, i));
  return largest;
}

}  // namespace conform
