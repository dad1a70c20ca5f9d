#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/tensor/dims.h"
#include "engine/tensor/dtype.h"
#include "engine/tensor/number.h"

namespace conform {

// How closely a correct framework must match a value that the engine computed. The enumerators go from the
// most reliable to the least, and a result is never more reliable than its operands.
enum class Reliability : std::uint8_t {
  Exact,          // The same in any evaluation order, except for signs of zeros and bits of NaNs.
  Rounded,        // The same except for rounding errors.
  Unreliable,     // Depends on rounding or on the sign of a zero, as `x.sqrt() > 1` does.
  TiedIndices,    // Indices of equal elements, which `sort` or `argmax` may choose freely.
  Uninitialized,  // Read from memory that was never written.
};

// The name of the rule that explains why such a value is not compared, as the manual gives it.
std::string_view to_string(Reliability reliability);

// The reliability of a result that is computed from two values.
constexpr Reliability least_reliable(Reliability a, Reliability b) { return a < b ? b : a; }
// Whether a correct framework may give an entirely different value, so that no tolerance applies.
constexpr bool is_unreliable(Reliability reliability) {
  return reliability != Reliability::Exact && reliability != Reliability::Rounded;
}
// Whether a program is undefined if it returns such a value or leaves it in an input.
constexpr bool is_unspecified(Reliability reliability) {
  return reliability == Reliability::TiedIndices || reliability == Reliability::Uninitialized;
}

struct DataRule;

// A dense, row-major array that shares memory with nothing. Kernels take and return arrays. While a compiler
// is only inferring dtypes and shapes, `data` is empty.
struct Array {
  DType dtype = DType::Float32;
  Dims shape;
  std::vector<Number> data;
  Reliability reliability = Reliability::Exact;
  // It may contain a computed zero or NaN, whose sign and payload bits can differ between correct frameworks.
  bool sign_unspecified = false;
  // The rule that made the data, if any. The data may have changed since, so read it with `rule_of`.
  std::shared_ptr<const DataRule> rule;

  int rank() const { return shape.size(); }
  std::int64_t numel() const { return conform::numel(shape); }
  double real(std::int64_t i) const { return as_real(data[i], dtype); }
};

// Whether every element is finite. For a complex number, both parts must be.
bool all_finite(const Array& array);

// Applies `convert` to each element. The result is less reliable than the operand if an element has to be
// rounded, or if a rounded array becomes an integer array.
Array cast(Array array, DType dtype);

// Throws Illegal if the array doesn't broadcast to `shape`.
Array broadcast_to(Array array, const Dims& shape);

// Returns the elements at `offset + index * strides` in the array's data, for every index of `shape`.
Array gather(const Array& array, const Dims& shape, const Dims& strides, std::int64_t offset = 0);

}  // namespace conform
