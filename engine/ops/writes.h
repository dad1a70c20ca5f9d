#pragma once

#include "engine/ops/call.h"

namespace conform {

// The tensor that result `index` of a writing statement goes to.
NameId destination_of(const Statement& statement, std::size_t index);

// Turns a kernel's result into a write to `region` of `destination`, by the dialect's rules on shapes
// and dtypes.
void make_write(const Call& call, Effect& effect, NameId destination, const Layout& region);

// Checks whether the destination of write number `index` overlaps itself or an operand. Throws Illegal if
// eager mode rejects the overlap. Throws Undefined if eager mode accepts it, but the result depends on the
// order in which the kernel visits the elements.
void check_overlap(const Call& call, const Effect& effect, std::size_t index, Outcome& outcome);

}  // namespace conform
