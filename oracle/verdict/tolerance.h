#pragma once

#include <cstdint>
#include <optional>

#include "engine/eager/reference.h"
#include "engine/targets/rules.h"

// Comparisons of arrays with a fixed tolerance, as a repro script makes them. Verdicts use the rule of
// rounding.h instead.
namespace conform {

// The framework's defaults; zero for bool and the integers.
Tolerance default_tolerance(DType dtype, Dialect dialect);

// The same, but tighter for float64, whose defaults would accept a result that was computed in float32.
Tolerance strict_tolerance(DType dtype, Dialect dialect);

// The tolerance that a target's rules state. If they state none and the runtime computes in a narrower dtype,
// it is the default for that dtype.
Tolerance promised_tolerance(DType dtype, const Rules& rules);

// The least precise of `dtype` and the float dtypes that the case mentions. An integer dtype in the case
// counts as float32, which is what float arithmetic on integers gives.
DType narrowest_float(const Case& program, DType dtype);

bool is_close(const Array& expected, const Array& actual, std::int64_t i, Tolerance tolerance);

// The first element at which two arrays of the same dtype and shape are not close. NaN equals NaN, and -0
// equals 0.
std::optional<std::int64_t> first_mismatch(const Array& expected, const Array& actual,
                                           Tolerance tolerance = {});

// How far apart element `i` of two arrays is. It is infinite if only one is a finite number.
double distance(const Array& a, const Array& b, std::int64_t i);

// The absolute value of one element, and the largest one of an array. An infinity or a NaN counts as 0.
double finite_size(const Array& array, std::int64_t i);
double largest_finite(const Array& array);

}  // namespace conform
