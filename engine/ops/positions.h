#pragma once

#include <vector>

#include "engine/ops/call.h"

// Indexed reads and writes all come down to a list of positions in the first operand's array.
namespace conform {

struct Positions {
  Dims shape;
  std::vector<std::int64_t> at;  // Row-major over `shape`; empty while there are no data.
};

// `dense_layout` is the layout of the first operand's array, and `positions_of` lists the elements of a part
// of that layout.
Layout dense_layout(const Call& call);
Positions positions_of(const Call& call, const Layout& part);

// What an op accepts in an index tensor in addition to non-negative int64 values.
struct IndexRules {
  bool negative = false;
  bool int32 = false;
};

// Checks an index against `size` and makes it non-negative. `negative` says whether the op allows it to be
// negative.
std::int64_t checked_index(const Call& call, std::int64_t index, std::int64_t size, bool negative);

// Reads an index tensor, and applies `checked_index` to each element.
std::vector<std::int64_t> read_indices(Call& call, const Arg& name, std::int64_t size, IndexRules rules);

// The row-major positions of a mask's true elements, after it is broadcast to `shape`.
std::vector<std::int64_t> true_places(Call& call, const Arg& mask, const Dims& shape);

// Produces a result that holds the first operand's elements at these positions.
Effect& give_taken(Call& call, const Positions& positions);

// Produces a copy of the first operand in which `source` replaces the elements at these positions, or is
// added to them. `source` must have the operand's dtype.
Effect& give_replaced(Call& call, const Positions& positions, const Array& source, bool accumulate = false);

// Reads a tensor argument that must have the same dtype as the first operand.
const Array& same_dtype_array(Call& call, int parameter);

}  // namespace conform
