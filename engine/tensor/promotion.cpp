#include "engine/tensor/promotion.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "engine/tensor/errors.h"

namespace conform {

DType promote(DType a, DType b) {
  if (a == b) return a;
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::UInt8 && high == DType::Int8) return DType::Int16;
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  if (low == DType::Float64 && is_complex(high)) throw Unsupported("complex128 is not modelled");
  return high;
}

DType common_dtype(Dialect dialect, std::span<const Promotable> operands) {
  std::array<std::optional<DType>, 3> by_strength;
  for (const Promotable& operand : operands) {
    std::optional<DType>& so_far = by_strength[static_cast<std::size_t>(operand.strength)];
    const DType other = so_far.value_or(operand.dtype);
    if (dialect == Dialect::Paddle && other != operand.dtype &&
        operand.strength != Promotable::Strength::Scalar) {
      const auto message = [&] {
        return fmt::format("Paddle doesn't promote {} with {}", to_string(other), to_string(operand.dtype));
      };
      if (is_complex(other) || is_complex(operand.dtype) ||
          operand.strength == Promotable::Strength::ZeroDim) {
        throw Unsupported(message());
      }
      if (!is_float(other) || !is_float(operand.dtype)) throw Illegal(Precondition::DType, message());
    }
    so_far = promote(other, operand.dtype);
  }

  std::optional<DType> result;
  for (const std::optional<DType>& stronger : by_strength) {
    if (!stronger) continue;
    if (!result || category(*result) <= category(*stronger)) {
      result = stronger;
    } else if (is_complex(*result) && is_float(*stronger) && stronger != DType::Float32) {
      throw Unsupported("complex64 is the only complex dtype that is modelled");
    }
  }
  return result.value_or(DType::Float32);
}

}  // namespace conform
