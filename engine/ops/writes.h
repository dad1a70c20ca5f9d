#pragma once

#include "engine/ops/call.h"

namespace conform {

// The tensor that result `index` of a writing statement goes to.
NameId destination_of(const Statement& statement, std::size_t index);

// Whether the value replaces its destination's dtype, and doesn't take it.
bool retypes(const Call& call);

// Turns a kernel's result into a write to `region` of `destination`, by the dialect's rules on shapes
// and dtypes.
void make_write(const Call& call, Effect& effect, NameId destination, const Layout& region);

// Throws Illegal where eager rejects how write `index` overlaps itself or an operand, and Undefined
// where it goes ahead with a result that depends on the order of the loop.
void check_overlap(const Call& call, const Effect& effect, std::size_t index, Outcome& outcome);

}  // namespace conform
