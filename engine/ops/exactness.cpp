#include "engine/ops/exactness.h"

namespace conform {

bool is_small_fixed_point(const Array& array) {
  if (is_integral(array.dtype)) return true;
  if (is_complex(array.dtype)) {
    // Frameworks use different formulas for a complex product, which disagree on infinite and NaN parts.
    return std::ranges::all_of(array.data, [](Number number) {
      const Complex value = number.complex();
      return is_small_fixed_point(value.real()) && is_small_fixed_point(value.imag()) &&
             std::isfinite(value.real() + value.imag());
    });
  }
  return std::ranges::all_of(array.data, [](Number number) { return is_small_fixed_point(number.real()); });
}

bool is_power_of_two(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5;
}

double epsilon(DType dtype) {
  if (dtype == DType::Float64) return 0x1p-52;
  if (dtype == DType::Float16) return 0x1p-10;
  return dtype == DType::BFloat16 ? 0x1p-7 : 0x1p-23;
}

double function_noise(DType dtype, double operand) {
  constexpr double kUnits = 4;
  // Below this, a formula that cancels would lose most of its precision, so kernels must not use one.
  constexpr double kSmallOperand = 1e-3;
  return kUnits * std::min(epsilon(dtype), epsilon(DType::Float32)) * std::min(1.0, operand / kSmallOperand);
}

double largest(DType dtype) {
  const int exponent = dtype == DType::Float64 ? 1023 : dtype == DType::Float16 ? 15 : 127;
  return std::ldexp(2 - epsilon(dtype), exponent);
}

void signed_overflow() { throw Undefined("signed overflow"); }

void finish_arithmetic(const Call& call, Array& result, bool exact) {
  const DType dtype = result.dtype;
  if (is_integral(dtype)) {
    if (dtype == DType::Int64) return;
    for (Number& number : result.data) {
      if (in_range(dtype, number.integer())) continue;
      if (dtype != DType::UInt8 && dtype != DType::Bool) signed_overflow();
      number = convert(number, DType::Int64, dtype);
    }
    return;
  }

  exact = exact && is_small_fixed_point(result);
  bool huge = false;
  if (is_complex(dtype)) {
    result.sign_unspecified = true;
    for (Number number : result.data) huge |= !(std::norm(number.complex()) < 1e30);
  } else {
    // Near the end of a dtype's range, one order of evaluation overflows and another doesn't.
    const double limit = dtype == DType::Float16 ? 3e4 : 1e18;
    const bool rounds = dtype != DType::Float64 && call.rounding().mode != Rounding::Mode::Wide;
    for (Number& number : result.data) {
      const double value = number.real();
      result.sign_unspecified |= !(std::abs(value) > 0);
      huge |= std::abs(value) > limit && (std::isfinite(value) || !exact);
      if (!rounds || (exact && dtype == DType::Float32)) continue;
      number = Number::of_real(round_to(dtype, value));
      exact = exact && (number.real() == value || std::isnan(value));
    }
  }
  result.reliability = least_reliable(result.reliability, huge    ? Reliability::Unreliable
                                                          : exact ? Reliability::Exact
                                                                  : Reliability::Rounded);
}

void Drift::add(double term) {
  const double next = round_to(dtype_, total_ + term);
  if (!std::isfinite(next)) return;
  error_ += (total_ - next) + term;
  total_ = next;
  largest_ = std::max(largest_, std::abs(error_));
}

void Sum::add(Number term) {
  if (is_integral(dtype_)) {
    integer_ = checked_add(integer_, term.integer());
    return;
  }
  const Complex value = as_complex(term, dtype_);
  value_ += value;
  drift_.add(value.real() + value.imag());
  const double size = std::abs(value.real()) + std::abs(value.imag());
  if (std::isfinite(size)) magnitude_ += size;
  all_fixed_point_ = all_fixed_point_ && is_small_fixed_point(value.real()) &&
                     is_small_fixed_point(value.imag()) && (!kHalves.has(dtype_) || size == std::floor(size));
}

void Sum::restart() {
  largest_ = std::max(largest_, magnitude_);
  drift_.restart();
  integer_ = 0;
  value_ = 0;
  magnitude_ = 0;
}

Number Sum::total() const {
  if (is_integral(dtype_)) return Number::of_integer(integer_);
  return is_complex(dtype_) ? Number::of_complex(value_) : Number::of_real(value_.real());
}

void Sum::finish(Call& call, Array& result, double divisor) {
  restart();
  call.note_magnitude(std::max(largest_, drift_.largest() / epsilon(dtype_)) / divisor);
  // A kernel may keep its partial sums in a 16-bit dtype, in which only whole numbers up to 256 are sure to
  // be exact.
  finish_arithmetic(call, result, all_fixed_point_ && largest_ <= (kHalves.has(dtype_) ? 256 : 0x1p16));
  if (largest_ > (dtype_ == DType::Float16 ? 3e4 : 1e18))
    result.reliability = least_reliable(result.reliability, Reliability::Unreliable);
}

}  // namespace conform
