#pragma once

#include <cmath>

#include "engine/ops/call.h"

namespace conform {

// Multiples of 2^-8 up to 2^14 take 22 bits, which leaves float32 two to spare. Sums and products of
// such numbers that are tidy again came about without rounding, in whatever order or precision.
inline bool is_tidy(double value) {
  if (!(std::abs(value) <= 0x1p14)) return !std::isfinite(value);
  const double scaled = value * 256;
  return scaled == static_cast<double>(static_cast<int>(scaled));
}
bool is_tidy(const Array& array);

// Dividing by it is the same as multiplying by its reciprocal.
bool is_power_of_two(double value);

// The distance from 1 to the next value of a float or complex dtype.
double epsilon(DType dtype);

// The absolute error that a function may make on operands of this size, however small its result: inside, it
// may subtract numbers near 1, as `exp(x) - 1` does. Kernels compute 16-bit floats in float32.
double function_noise(DType dtype, double operand);

// The largest finite value of a float dtype.
double largest(DType dtype);

// Finishes a result of arithmetic that was done in double or int64. A float is rounded to its dtype,
// and stays exact only if `exact` holds and it is tidy. An integer out of range throws Undefined, but
// for uint8, which wraps, and bool, which saturates.
void settle(const Call& call, Array& result, bool exact);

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

// Adds up terms of one dtype, and knows whether every order of doing so gives the same.
class Sum {
 public:
  explicit Sum(DType dtype) : dtype_(dtype) {}
  void add(Number term);
  void restart();
  Number total() const;

  // For all totals since construction: settles `result`, which holds them.
  void finish(Call& call, Array& result, bool exact = true);

 private:
  DType dtype_;
  std::int64_t integer_ = 0;
  Complex value_;
  double magnitude_ = 0;  // Of the finite terms, which bounds every partial sum.
  double largest_ = 0;
  bool tidy_ = true;
};

}  // namespace conform
