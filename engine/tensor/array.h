#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/tensor/dims.h"
#include "engine/tensor/dtype.h"
#include "engine/tensor/number.h"

namespace conform {

// How far a correct framework may differ from the engine's values. Ordered: a result is at least as
// doubtful as what it was computed from.
enum class Doubt : std::uint8_t {
  Exact,          // The same in any order of evaluation, but for the sign of zeros and the bits of NaNs.
  Rounded,        // The same up to rounding.
  Unstable,       // Rounding, or the sign of a zero, decides it: it went through a comparison, say.
  TiedIndices,    // From here on a program that shows the value is undefined.
  Uninitialized,  //
};

// The rule that makes a value so doubtful, in the words of the manual.
std::string_view to_string(Doubt doubt);

// The reliability of a result that is computed from two values.
constexpr Doubt least_reliable(Doubt a, Doubt b) { return a < b ? b : a; }
// Whether a correct framework may give an entirely different value, so that no tolerance applies.
constexpr bool is_unreliable(Doubt doubt) { return doubt != Doubt::Exact && doubt != Doubt::Rounded; }
// Whether a program is undefined if it returns such a value or leaves it in an input.
constexpr bool is_unspecified(Doubt doubt) {
  return doubt == Doubt::TiedIndices || doubt == Doubt::Uninitialized;
}

// A value: dense, row-major, and sharing memory with nothing. Kernels take and give these.
// While a compiler infers types, `data` stays empty.
struct Array {
  DType dtype = DType::Float32;
  Dims shape;
  std::vector<Number> data;
  Doubt doubt = Doubt::Exact;
  bool signless = false;  // Arithmetic made a zero or a NaN in it, whose sign and bits are open.

  int rank() const { return shape.size(); }
  std::int64_t numel() const { return conform::numel(shape); }
  double real(std::int64_t i) const { return as_real(data[i], dtype); }
};

// Elementwise `convert`. Doubt grows where a value is rounded, or a rounded one becomes an integer.
Array cast(Array array, DType dtype);

// Throws Illegal if the array doesn't broadcast to `shape`.
Array broadcast_to(Array array, const Dims& shape);

// The elements at offset + index * strides of the array's data, for every index of `shape`.
Array gather(const Array& array, const Dims& shape, const Dims& strides, std::int64_t offset = 0);

}  // namespace conform
