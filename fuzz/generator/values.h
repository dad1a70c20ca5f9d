#pragma once

#include "engine/program/program.h"
#include "fuzz/generator/policy.h"

// Shapes, data and scalars. Values are small integers and dyadic fractions, so that most results are exact.
namespace conform {

Dims draw_shape(Choices& choices, const Policy& policy);

// A shape that broadcasts to `shape`.
Dims draw_smaller_shape(Choices& choices, Dims shape);

Array draw_array(Choices& choices, const Policy& policy, DType dtype, const Dims& shape);

// No zeros; floats are powers of two.
Array draw_divisors(Choices& choices, DType dtype, const Dims& shape);

// From `low` up to, but not including, `high`; distinct as long as there are enough.
Array draw_whole_numbers(Choices& choices, DType dtype, const Dims& shape, std::int64_t low,
                         std::int64_t high, bool distinct);

Arg draw_scalar(Choices& choices, const Policy& policy, DType like);

}  // namespace conform
