#pragma once

#include "engine/tensor/array.h"

namespace conform {

// A tensor with more elements than this is long. Generating and reducing describe its data by a rule.
inline constexpr std::int64_t kMostListed = 256;

// A short description of an array's elements. Element i, in row-major order, is
// `(low + n % (high - low + 1)) * scale`, where n depends on the kind.
struct DataRule {
  enum class Kind : std::uint8_t {
    Random,  // n is output number i of the Mersenne Twister MT19937, started from `seed`.
    Cycle,   // n is `seed + i * stride`.
  };
  Kind kind = Kind::Random;
  std::int64_t low = 0;  // The four integers fit in int32, and `seed` and `stride` are not negative.
  std::int64_t high = 0;
  std::int64_t seed = 0;
  std::int64_t stride = 1;
  double scale = 1;

  std::int64_t count() const { return high - low + 1; }
};
std::string_view to_string(DataRule::Kind kind);

// A cycle that visits each number from `low` to `high` once, in a scattered order, before it repeats.
DataRule shuffled_cycle(std::int64_t low, std::int64_t high, std::int64_t seed);

// Throws Unsupported unless the dtype holds every element exactly, so that no framework has to round one.
Array array_by_rule(DType dtype, const Dims& shape, const DataRule& rule);

// The rule that the array was made by, if that still gives exactly its elements. Otherwise null.
const DataRule* rule_of(const Array& array);

}  // namespace conform
