#include "engine/tensor/number.h"

#include <Eigen/Core>
#include <cmath>
#include <limits>

#include "engine/tensor/errors.h"

namespace conform {
namespace {

std::int64_t wrap(DType dtype, std::int64_t value) {
  switch (dtype) {
    case DType::Bool:
      return value != 0 ? 1 : 0;
    case DType::UInt8:
      return static_cast<std::uint8_t>(value);
    case DType::Int8:
      return static_cast<std::int8_t>(value);
    case DType::Int16:
      return static_cast<std::int16_t>(value);
    case DType::Int32:
      return static_cast<std::int32_t>(value);
    default:
      return value;
  }
}

}  // namespace

std::uint16_t to_half_bits(DType dtype, double value) {
  const auto single = static_cast<float>(value);
  return dtype == DType::Float16 ? Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(single))
                                 : Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(single));
}

double from_half_bits(DType dtype, std::uint16_t bits) {
  return dtype == DType::Float16 ? static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits))
                                 : static_cast<float>(Eigen::numext::bit_cast<Eigen::bfloat16>(bits));
}

double round_to(DType dtype, double value) {
  if (dtype == DType::Float64) return value;
  if (kHalves.has(dtype)) return from_half_bits(dtype, to_half_bits(dtype, value));
  return static_cast<float>(value);
}

bool in_range(DType dtype, std::int64_t value) { return wrap(dtype, value) == value; }

Number convert(Number number, DType from, DType to) {
  if (from == to) return number;
  if (to == DType::Bool) return Number::of_integer(is_true(number, from) ? 1 : 0);
  if (is_complex(to)) return Number::of_complex(as_real(number, from));
  if (is_float(to)) return Number::of_real(round_to(to, as_real(number, from)));
  if (is_integral(from)) return Number::of_integer(wrap(to, number.integer()));

  const double whole = std::trunc(as_real(number, from));
  if (!(whole >= -0x1p63 && whole < 0x1p63) || !in_range(to, static_cast<std::int64_t>(whole))) {
    throw Undefined("a float-to-integer cast out of range");
  }
  return Number::of_integer(static_cast<std::int64_t>(whole));
}

}  // namespace conform
