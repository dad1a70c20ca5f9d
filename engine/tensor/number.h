#pragma once

#include <array>
#include <bit>
#include <complex>
#include <cstdint>

#include "engine/tensor/dtype.h"

namespace conform {

using Complex = std::complex<double>;

// One tensor element. Its owner stores the dtype, which decides the accessor to use: integer() for bool and
// the integers, real() for the floats, and complex() for complex64.
class Number {
 public:
  Number() = default;  // Zero in every dtype.
  static Number of_integer(std::int64_t value) { return Number(value); }
  static Number of_real(double value) { return Number(std::bit_cast<std::int64_t>(value)); }
  static Number of_complex(Complex value) {
    return Number(std::bit_cast<std::int64_t>(
        std::array{static_cast<float>(value.real()), static_cast<float>(value.imag())}));
  }

  std::int64_t integer() const { return bits_; }
  double real() const { return std::bit_cast<double>(bits_); }
  Complex complex() const {
    const auto parts = std::bit_cast<std::array<float, 2>>(bits_);
    return {parts[0], parts[1]};
  }
  bool operator==(const Number&) const = default;  // Bit for bit.

 private:
  explicit Number(std::int64_t bits) : bits_(bits) {}
  std::int64_t bits_ = 0;
};

// The element as a double (the real part, if complex) and as a complex number.
inline double as_real(Number number, DType dtype) {
  if (is_integral(dtype)) return static_cast<double>(number.integer());
  return is_complex(dtype) ? number.complex().real() : number.real();
}
inline Complex as_complex(Number number, DType dtype) {
  return is_complex(dtype) ? number.complex() : Complex(as_real(number, dtype));
}
inline bool is_true(Number number, DType dtype) {
  return is_integral(dtype) ? number.integer() != 0 : as_complex(number, dtype) != 0.0;
}

// Rounds to the nearest value of a float dtype.
double round_to(DType dtype, double value);

// Whether an integer dtype, or bool, can hold the value.
bool in_range(DType dtype, std::int64_t value);

// A cast as the frameworks do it: integers wrap, floats round, and a float that doesn't fit an
// integer dtype throws Undefined.
Number convert(Number number, DType from, DType to);

// The bit patterns of the 16-bit floats.
std::uint16_t to_half_bits(DType dtype, double value);
double from_half_bits(DType dtype, std::uint16_t bits);

}  // namespace conform
