#pragma once

#include "engine/program/program.h"
#include "fuzz/generator/policy.h"

// Draws shapes, data and scalars. Values are small integers and fractions whose denominator is a power of
// two, so that most results are exact.
namespace conform {

Dims draw_shape(Choices& choices, const Policy& policy);

// A shape that broadcasts to `shape`.
Dims draw_smaller_shape(Choices& choices, Dims shape);

Array draw_array(Choices& choices, const Policy& policy, DType dtype, const Dims& shape);

// The values are never zero, and floats are powers of two. With `by_rule`, a long array follows a DataRule.
Array draw_divisors(Choices& choices, DType dtype, const Dims& shape, bool by_rule = false);

// Draws from [low, high). With `distinct`, no value repeats unless the range is too small.
Array draw_whole_numbers(Choices& choices, DType dtype, const Dims& shape, std::int64_t low,
                         std::int64_t high, bool distinct, bool by_rule = false);

// As often as the policy says, an integer that the dtype holds and that is near a limit of 32-bit arithmetic.
std::optional<std::int64_t> draw_wide_integer(Choices& choices, const Policy& policy, DType like);

Arg draw_scalar(Choices& choices, const Policy& policy, DType like);

}  // namespace conform
