#pragma once

#include <cstdint>
#include <span>

#include "engine/tensor/dtype.h"

namespace conform {

// An operand as type promotion sees it.
struct Promotable {
  // From the weakest to the strongest. A weaker operand affects the result only if its category is higher.
  enum class Strength : std::uint8_t { Scalar, ZeroDim, Tensor };
  DType dtype = DType::Float32;  // A Python scalar is bool, int64 or float32.
  Strength strength = Strength::Tensor;
};

// The smallest dtype that holds both, by PyTorch's table. Throws Unsupported where that is a complex
// dtype other than complex64.
DType promote(DType a, DType b);

// The dtype that an op on these operands computes in. Paddle promotes tensors of different dtypes only
// among the floats, or where one is 0-d; otherwise this throws Illegal.
DType common_dtype(Dialect dialect, std::span<const Promotable> operands);

// Whether PyTorch allows a result of dtype `from` to be written into a tensor of dtype `to`.
constexpr bool can_cast(DType from, DType to) { return category(from) <= category(to); }

}  // namespace conform
