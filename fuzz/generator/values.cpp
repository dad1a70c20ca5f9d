#include "fuzz/generator/values.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "engine/tensor/data_rule.h"
#include "fuzz/generator/odds.h"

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
  return choices.percent(odds::values::kUpperExtreme) ? end - 1 - choices.below(2) : choices.below(2) - end;
}

// A number of up to 34 bits, mostly 31 or 32. Those overflow int32 when they are doubled or added to, and 16
// bits do when they are squared.
std::int64_t wide_integer(Choices& choices, const Policy& policy, DType dtype) {
  using namespace odds::values;
  constexpr std::array kBits = {31, 31, 31, 31, 30, 29, 16, 24, 32, 32, 34};
  const std::int64_t power = std::int64_t{1} << choices.pick(kBits);
  const std::int64_t size = choices.percent(kWideNearPowerOfTwo) ? power + choices.between(-3, 1)
                                                                 : power - power / 2000 * choices.below(1000);
  const std::int64_t value = choices.percent(kNegativeWide) ? -size : size;
  return in_range(policy.past_int32 ? dtype : DType::Int32, value) ? value : value / 16;
}

// Most long arrays have values so small that their sums stay exact.
DataRule draw_rule(Choices& choices, const Policy& policy, DType dtype, std::int64_t count) {
  using namespace odds::values;
  const int seed = choices.below(1 << 16);
  if (dtype == DType::Bool) return {.high = 1, .seed = seed};
  if (kWide.has(dtype) && choices.percent(policy.distinct_values))
    return shuffled_cycle(-count / 2, count - count / 2 - 1, seed);
  constexpr std::array kLargest = {1, 2, 3, 9};
  const int high = choices.pick(kLargest);
  const bool positive = dtype == DType::UInt8 || choices.percent(kLongArrayOfOneSign);
  DataRule rule{.low = positive ? 1 : -high, .high = positive ? high + 1 : high, .seed = seed};
  // A padding lane holds 0, which only data of a single sign can tell from a maximum or a minimum.
  if (positive && dtype != DType::UInt8 && choices.percent(kLongArrayIsNegative))
    rule.low = -std::exchange(rule.high, -1);
  if (!is_integral(dtype) && choices.percent(kLongArrayOfFractions)) rule.scale = 0.125;
  return rule;
}

}  // namespace

Dims draw_shape(Choices& choices, const Policy& policy) {
  using namespace odds::shapes;
  constexpr std::array kSizes = {2, 3, 4, 2, 3, 1, 4, 5, 2, 6};
  const int rank = policy.stress && policy.second_large > 0       ? 2
                   : !policy.stress && choices.percent(kRankZero) ? 0
                   : choices.percent(kMatrix)                     ? 2
                                                                  : choices.between(1, policy.max_rank);
  Dims shape;
  for (int i = 0; i < rank; ++i) shape.push_back(kSizes[choices.below(rank > 2 ? 6 : kSizes.size())]);
  if (rank == 1) shape[0] += choices.below(3);
  if (rank == 2 && choices.percent(kSquareMatrix)) shape[1] = shape[0];
  if (rank > 0 && policy.large > 0) shape[choices.below(rank)] = policy.large;
  if (rank > 1 && policy.second_large > 0) shape = {policy.large, policy.second_large};
  for (std::int64_t& size : shape) {
    while (numel(shape) > kMostStressElements / 2 && size > 1 && size < policy.large) --size;
  }
  const int emptied = rank > 0 && choices.percent(policy.empty) ? choices.below(rank) : kMaxRank;
  if (emptied < shape.size()) shape[emptied] = 0;
  return shape;
}

Dims draw_smaller_shape(Choices& choices, Dims shape) {
  if (shape.empty() || choices.percent(odds::shapes::kBroadcastFromRankZero)) return {};
  if (choices.percent(odds::shapes::kBroadcastFromSizeOne)) {
    shape[choices.below(shape.size())] = 1;
  } else {
    shape.erase(0);
  }
  return shape;
}

Array draw_array(Choices& choices, const Policy& policy, DType dtype, const Dims& shape) {
  using namespace odds::values;
  if (policy.stress && numel(shape) > kMostListed)
    return array_by_rule(dtype, shape, draw_rule(choices, policy, dtype, numel(shape)));
  if (kWideInts.has(dtype) && choices.percent(policy.wide_inputs)) {
    return filled(choices, dtype, shape, [&](Choices& data) {
      return static_cast<double>(data.percent(kWideElement) ? wide_integer(data, policy, dtype)
                                                            : data.between(-9, 9));
    });
  }
  if (dtype == DType::Bool) return filled(choices, dtype, shape, [](Choices& data) { return data.below(2); });
  // Some functions are defined only for positive numbers, or only between 0 and 1.
  const int kind = choices.below(10);
  const bool unit = kind >= 10 - kArrayBelowOne / 10 && is_float(dtype);
  const bool positive = kind < kPositiveArray / 10 || unit || dtype == DType::UInt8;
  const bool halves = (kind + 1) % kHalvesOneIn == 0 && !is_integral(dtype);
  const double step = unit ? 0.125 : halves ? 0.5 : 1;
  const int specials = policy.special_values && !is_complex(dtype) ? kSpecialElement : 0;
  return filled(choices, dtype, shape, [&](Choices& data) {
    if (!data.percent(specials)) return step * data.between(positive ? 1 : -9, unit ? 7 : 9);
    return is_float(dtype) ? special_value(data) : static_cast<double>(extreme_integer(data, dtype));
  });
}

Array draw_divisors(Choices& choices, DType dtype, const Dims& shape, bool by_rule) {
  if (by_rule && numel(shape) > kMostListed)
    return array_by_rule(dtype, shape,
                         {.low = 1, .high = dtype == DType::Bool ? 1 : 2, .seed = choices.below(1 << 16)});
  return filled(choices, dtype, shape, [&](Choices& data) {
    if (dtype == DType::Bool) return 1.0;
    const double size = is_integral(dtype) ? data.between(1, 4) : std::ldexp(1, data.between(-1, 2));
    return dtype != DType::UInt8 && data.percent(odds::values::kNegativeDivisor) ? -size : size;
  });
}

Array draw_whole_numbers(Choices& choices, DType dtype, const Dims& shape, std::int64_t low,
                         std::int64_t high, bool distinct, bool by_rule) {
  if (by_rule && std::max(numel(shape), high - low) > kMostListed) {
    DataRule rule{.low = low, .high = dtype == DType::Bool ? 1 : high - 1, .seed = choices.below(1 << 16)};
    Array array = array_by_rule(dtype, shape, distinct ? shuffled_cycle(low, rule.high, rule.seed) : rule);
    if (array.numel() <= kMostListed) array.rule = nullptr;
    return array;
  }
  std::vector<std::int64_t> left(std::clamp<std::int64_t>(high - low, 1, 1 << 12));
  std::iota(left.begin(), left.end(), low);
  return filled(choices, dtype, shape, [&](Choices& data) {
    std::swap(left[data.below(static_cast<int>(left.size()))], left.back());
    const auto value = static_cast<double>(left.back());
    if (distinct && left.size() > 1) left.pop_back();
    return value;
  });
}

std::optional<std::int64_t> draw_wide_integer(Choices& choices, const Policy& policy, DType like) {
  if (!kWideInts.has(like) || !choices.percent(policy.wide_integers)) return std::nullopt;
  return wide_integer(choices, policy, like);
}

Arg draw_scalar(Choices& choices, const Policy& policy, DType like) {
  using namespace odds::scalars;
  if (const std::optional<std::int64_t> wide = draw_wide_integer(choices, policy, like))
    return Arg::of_int(*wide);
  if (like == DType::Bool) return Arg::of_bool(choices.below(2) == 0);
  // The engine knows which ops take a number that is past the range.
  if (policy.special_values && is_integral(like) && choices.percent(kExtremeInteger))
    return Arg::of_int(extreme_integer(choices, like) * choices.between(1, 2));
  constexpr std::array kValues = {2, 3, 1, 5, 0, 7, -1, -2, -4};
  const int value = kValues[choices.below(like == DType::UInt8 ? 6 : kValues.size())];
  if (is_integral(like) || choices.percent(kIntegerBesideFloats)) return Arg::of_int(value);
  if (policy.special_values && is_float(like) && choices.percent(kSpecialFloat))
    return Arg::of_float(special_value(choices));
  return Arg::of_float(choices.percent(kHalved) ? value / 2.0 : value);
}

}  // namespace conform
