#pragma once

#include <cmath>

#include "engine/ops/call.h"

namespace conform {

// Whether the value is a multiple of 2^-8 with a magnitude of at most 2^14, or is not finite. Such numbers
// need 22 bits, two fewer than float32 has. If the operands and the result of a sum or product all pass this
// test, no rounding occurred, whatever the evaluation order or precision.
inline bool is_small_fixed_point(double value) {
  if (!(std::abs(value) <= 0x1p14)) return !std::isfinite(value);
  const double scaled = value * 256;
  return scaled == static_cast<double>(static_cast<int>(scaled));
}
bool is_small_fixed_point(const Array& array);

// Dividing by a power of two gives exactly the same result as multiplying by its reciprocal.
bool is_power_of_two(double value);

// The distance from 1 to the next value of a float or complex dtype.
double epsilon(DType dtype);

// The absolute error that a math function may have for operands of this size, however small its result is.
// Its implementation may subtract numbers near 1, as `exp(x) - 1` does. Kernels compute 16-bit floats in
// float32, so the error is never larger than for float32.
double function_noise(DType dtype, double operand);

// The largest finite value of a float dtype.
double largest(DType dtype);

// Converts a result that was computed in double or int64 to its dtype, and sets its reliability. A float
// result counts as exact only if `exact` is true and it passes `is_small_fixed_point`. An integer out of
// range throws Undefined, except that uint8 wraps and bool saturates.
void finish_arithmetic(const Call& call, Array& result, bool exact);

// Integer arithmetic that throws Undefined on overflow.
[[noreturn]] void signed_overflow();
inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) signed_overflow();
  return a;
}
inline std::int64_t checked_mul(std::int64_t a, std::int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) signed_overflow();
  return a;
}

// Measures the error of adding terms one by one in a float dtype, which is the least accurate order that a
// kernel uses. In a long sum of similar terms the roundings don't cancel, and reach thousands of ulps.
class Drift {
 public:
  explicit Drift(DType dtype) : dtype_(dtype) {}
  void add(double term);
  void restart() { total_ = error_ = 0; }
  double largest() const { return largest_; }  // Over all partial sums since construction.

 private:
  DType dtype_;
  double total_ = 0;
  double error_ = 0;
  double largest_ = 0;
};

// Adds up terms of one dtype, and tracks whether the total is the same in every order of summation.
class Sum {
 public:
  explicit Sum(DType dtype) : dtype_(dtype), drift_(dtype) {}
  void add(Number term);
  void restart();
  Number total() const;

  // Calls `finish_arithmetic` on `result`, which holds all the totals computed since construction. If
  // they are going to be divided, their error shrinks by the same `divisor`.
  void finish(Call& call, Array& result, double divisor = 1);

 private:
  DType dtype_;
  Drift drift_;
  std::int64_t integer_ = 0;
  Complex value_;
  double magnitude_ = 0;  // The sum of the finite terms' absolute values, which bounds every partial sum.
  double largest_ = 0;
  bool all_fixed_point_ = true;
};

}  // namespace conform
