#pragma once

#include <cstdint>
#include <optional>

#include "engine/eager/reference.h"

// Plain comparisons of arrays, as a repro makes them. A verdict goes by the rule of rounding.h instead.
namespace conform {

// Two numbers are close if |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  bool operator==(const Tolerance&) const = default;
};

// The framework's defaults; zero for bool and the integers.
Tolerance default_tolerance(DType dtype, Dialect dialect);

// The same, but for float64, whose defaults would pass a result that went through float32.
Tolerance strict_tolerance(DType dtype, Dialect dialect);

// The least precise of `dtype` and the float dtypes that the case names. Arithmetic on integers gives
// float32.
DType narrowest_float(const Case& program, DType dtype);

// The first element at which two arrays of one dtype and shape are not close. NaN equals NaN, and -0
// equals 0.
std::optional<std::int64_t> first_mismatch(const Array& expected, const Array& actual,
                                           Tolerance tolerance = {});

// How far apart element `i` of two arrays is. It is infinite if only one is a finite number.
double distance(const Array& a, const Array& b, std::int64_t i);

// Absolute values, in which an infinity or a NaN counts as 0.
double finite_size(const Array& array, std::int64_t i);
double largest_finite(const Array& array);

}  // namespace conform
