#include "engine/tensor/data_rule.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <random>

#include "engine/tensor/errors.h"

namespace conform {

std::string_view to_string(DataRule::Kind kind) {
  return kind == DataRule::Kind::Random ? "random" : "cycle";
}

DataRule shuffled_cycle(std::int64_t low, std::int64_t high, std::int64_t seed) {
  DataRule rule{DataRule::Kind::Cycle, low, high, seed};
  rule.stride = rule.count() * 3 / 8 + 1;
  while (std::gcd(rule.stride, rule.count()) != 1) ++rule.stride;
  return rule;
}

Array array_by_rule(DType dtype, const Dims& shape, const DataRule& rule) {
  Array array{dtype, shape, std::vector<Number>(numel(shape))};
  array.rule = std::make_shared<const DataRule>(rule);
  std::mt19937 random(rule.seed);
  for (std::int64_t i = 0; i < std::ssize(array.data); ++i) {
    const std::int64_t n = rule.kind == DataRule::Kind::Random ? static_cast<std::int64_t>(random())
                                                               : rule.seed + i * rule.stride;
    const double value = static_cast<double>(rule.low + n % rule.count()) * rule.scale;
    const bool converts = is_integral(dtype)
                              ? std::abs(value) < 0x1p62 && in_range(dtype, static_cast<std::int64_t>(value))
                              : std::isfinite(value);
    if (converts) array.data[i] = convert(Number::of_real(value), DType::Float64, dtype);
    if (!converts || array.real(i) != value)
      throw Unsupported(fmt::format("element {}: {} cannot hold {} exactly", i + 1, to_string(dtype), value));
  }
  return array;
}

const DataRule* rule_of(const Array& array) {
  try {
    const bool holds = array.rule && array_by_rule(array.dtype, array.shape, *array.rule).data == array.data;
    return holds ? array.rule.get() : nullptr;
  } catch (const Unsupported&) {
    return nullptr;
  }
}

}  // namespace conform
