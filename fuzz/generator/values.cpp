#include "fuzz/generator/values.h"

#include <cmath>
#include <numeric>

namespace conform {
namespace {

// All of a tensor's data come from one decision, so that most of a fuzzer's bytes shape the program.
template <class Element>
Array filled(Choices& choices, DType dtype, const Dims& shape, Element element) {
  Choices data(choices.below(1 << 16), 0);
  Array array{dtype, shape, std::vector<Number>(numel(shape))};
  for (Number& number : array.data) {
    const double value = element(data);
    number = is_integral(dtype)  ? Number::of_integer(static_cast<std::int64_t>(value))
             : is_complex(dtype) ? Number::of_complex(Complex(value, element(data)))
                                 : Number::of_real(value);
  }
  return array;
}

double special_value(Choices& choices) {
  return std::array{std::nan(""), HUGE_VAL, -HUGE_VAL, -0.0}[choices.below(4)];
}

// A value near an end of the dtype's range. int64 uses the ends of int32, because kernels often count in
// int32.
std::int64_t extreme_integer(Choices& choices, DType dtype) {
  if (dtype == DType::UInt8) return 255 - choices.below(2);
  const std::int64_t end = std::int64_t{1} << (8 * std::min<std::int64_t>(byte_size(dtype), 4) - 1);
  return choices.percent(50) ? end - 1 - choices.below(2) : choices.below(2) - end;
}

}  // namespace

Dims draw_shape(Choices& choices, const Policy& policy) {
  constexpr std::array kSizes = {2, 3, 4, 2, 3, 1, 4, 5, 2, 6};
  const int rank = choices.percent(5) ? 0 : choices.percent(45) ? 2 : choices.between(1, policy.max_rank);
  Dims shape;
  for (int i = 0; i < rank; ++i) shape.push_back(kSizes[choices.below(rank > 2 ? 6 : kSizes.size())]);
  if (rank == 1) shape[0] += choices.below(3);
  if (rank == 2 && choices.percent(25)) shape[1] = shape[0];
  if (rank > 0 && policy.large > 0) shape[choices.below(rank)] = policy.large;
  if (rank > 1 && policy.second_large > 0) shape = {policy.large, policy.second_large};
  const int emptied = rank > 0 && choices.percent(policy.empty) ? choices.below(rank) : kMaxRank;
  if (emptied < shape.size()) shape[emptied] = 0;
  return shape;
}

Dims draw_smaller_shape(Choices& choices, Dims shape) {
  if (shape.empty() || choices.percent(20)) return {};
  if (choices.percent(50)) {
    shape[choices.below(shape.size())] = 1;
  } else {
    shape.erase(0);
  }
  return shape;
}

Array draw_array(Choices& choices, const Policy& policy, DType dtype, const Dims& shape) {
  if (dtype == DType::Bool) return filled(choices, dtype, shape, [](Choices& data) { return data.below(2); });
  // Some functions are defined only for positive numbers, or only between 0 and 1.
  const int kind = choices.below(10);
  const bool unit = kind == 9 && is_float(dtype);
  const bool positive = kind < 4 || unit || dtype == DType::UInt8;
  const double step = unit ? 0.125 : kind % 3 == 2 && !is_integral(dtype) ? 0.5 : 1;
  const int specials = policy.special_values && !is_complex(dtype) ? 20 : 0;
  return filled(choices, dtype, shape, [&](Choices& data) {
    if (!data.percent(specials)) return step * data.between(positive ? 1 : -9, unit ? 7 : 9);
    return is_float(dtype) ? special_value(data) : static_cast<double>(extreme_integer(data, dtype));
  });
}

Array draw_divisors(Choices& choices, DType dtype, const Dims& shape) {
  return filled(choices, dtype, shape, [&](Choices& data) {
    if (dtype == DType::Bool) return 1.0;
    const double size = is_integral(dtype) ? data.between(1, 4) : std::ldexp(1, data.between(-1, 2));
    return dtype != DType::UInt8 && data.percent(25) ? -size : size;
  });
}

Array draw_whole_numbers(Choices& choices, DType dtype, const Dims& shape, std::int64_t low,
                         std::int64_t high, bool distinct) {
  std::vector<std::int64_t> left(std::clamp<std::int64_t>(high - low, 1, 1 << 12));
  std::iota(left.begin(), left.end(), low);
  return filled(choices, dtype, shape, [&](Choices& data) {
    std::swap(left[data.below(static_cast<int>(left.size()))], left.back());
    const auto value = static_cast<double>(left.back());
    if (distinct && left.size() > 1) left.pop_back();
    return value;
  });
}

Arg draw_scalar(Choices& choices, const Policy& policy, DType like) {
  if (like == DType::Bool) return Arg::of_bool(choices.below(2) == 0);
  // The engine knows which ops take a number that is past the range.
  if (policy.special_values && is_integral(like) && choices.percent(40))
    return Arg::of_int(extreme_integer(choices, like) * choices.between(1, 2));
  constexpr std::array kValues = {2, 3, 1, 5, 0, 7, -1, -2, -4};
  const int value = kValues[choices.below(like == DType::UInt8 ? 6 : kValues.size())];
  if (is_integral(like) || choices.percent(50)) return Arg::of_int(value);
  if (policy.special_values && is_float(like) && choices.percent(15))
    return Arg::of_float(special_value(choices));
  return Arg::of_float(choices.percent(50) ? value / 2.0 : value);
}

}  // namespace conform
