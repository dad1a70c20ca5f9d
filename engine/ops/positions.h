#pragma once

#include <vector>

#include "engine/ops/call.h"

// Indexed reads and writes all come down to a list of positions in the first operand's array.
namespace conform {

struct Positions {
  Dims shape;
  std::vector<std::int64_t> at;  // Row-major over `shape`; empty while there are no data.
};

// The elements of a part of the first operand's array, whose layout is `dense_layout`.
Layout dense_layout(const Call& call);
Positions positions_of(const Call& call, const Layout& part);

// What an op accepts in an index tensor, beside int64 positions from 0.
struct IndexRules {
  bool negative = false;
  bool int32 = false;
};

// One index, counted from the front.
std::int64_t checked_index(const Call& call, std::int64_t index, std::int64_t size, bool negative);

// The positions that an index tensor names in a dimension of that size.
std::vector<std::int64_t> read_indices(Call& call, const Arg& name, std::int64_t size, IndexRules rules);

// The places of a mask's true elements, when it is broadcast to `shape`.
std::vector<std::int64_t> true_places(Call& call, const Arg& mask, const Dims& shape);

Effect& give_taken(Call& call, const Positions& positions);

// Gives the first operand with `source`, which has its dtype, put at the positions or added to them.
Effect& give_replaced(Call& call, const Positions& positions, const Array& source, bool accumulate = false);

// A tensor that must be of the first operand's dtype.
const Array& same_dtype_array(Call& call, int parameter);

}  // namespace conform
