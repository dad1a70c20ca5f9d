#include "engine/tensor/array.h"

#include <algorithm>
#include <cmath>

#include "engine/tensor/layout.h"

namespace conform {

std::string_view to_string(Reliability reliability) {
  constexpr std::array<std::string_view, 5> kRules = {"exact", "rounded",
                                                      "a result that rounding or the sign of a zero decides",
                                                      "the indices of ties", "uninitialized memory"};
  return kRules[static_cast<std::size_t>(reliability)];
}

bool all_finite(const Array& array) {
  return is_integral(array.dtype) || std::ranges::all_of(array.data, [&](Number number) {
           const Complex value = as_complex(number, array.dtype);
           return std::isfinite(value.real()) && std::isfinite(value.imag());
         });
}

Array cast(Array array, DType dtype) {
  const DType from = array.dtype;
  if (from == dtype) return array;
  array.dtype = dtype;
  Reliability reliability = Reliability::Exact;
  for (Number& number : array.data) {
    const Number before = number;
    number = convert(before, from, dtype);
    if (is_integral(dtype)) continue;
    const double was = as_real(before, from);
    const double is = as_real(number, dtype);
    if (is != was && !std::isnan(was))
      reliability =
          least_reliable(reliability, std::isinf(is) ? Reliability::Unreliable : Reliability::Rounded);
    if (is_integral(from) && std::abs(was) >= 0x1p53)
      reliability = least_reliable(reliability, Reliability::Rounded);
  }
  // After a cast to an integer no tolerance applies, so an earlier rounding error could change the result. A
  // cast to a wider float is also compared with too tight a tolerance, but the oracle's jittered runs allow
  // for that.
  if (is_integral(dtype) && array.reliability == Reliability::Rounded) reliability = Reliability::Unreliable;
  array.reliability = least_reliable(array.reliability, reliability);
  array.sign_unspecified = array.sign_unspecified && !is_integral(dtype);
  return array;
}

Array broadcast_to(Array array, const Dims& shape) {
  if (array.shape == shape) return array;
  return gather(array, shape, broadcast_to(contiguous_layout(array.dtype, array.shape), shape).strides);
}

Array gather(const Array& array, const Dims& shape, const Dims& strides, std::int64_t offset) {
  check_shape(shape);
  Array result{array.dtype, shape, {}, array.reliability, array.sign_unspecified};
  if (array.data.empty()) return result;
  result.data.resize(numel(shape));
  Number* next = result.data.data();
  for_each_offset(shape, strides, offset, [&](std::int64_t at) { *next++ = array.data[at]; });
  return result;
}

}  // namespace conform
