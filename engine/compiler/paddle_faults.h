#pragma once

#include <optional>

#include "engine/ops/effects.h"

// What the planted faults drop-inplace, stale-view and accept-illegal know of Paddle's to_static. It has
// no notion of shared memory: it takes every result for a new value. Only those faults ask.
namespace conform {

// The statement with its result in new memory, if the op has such a form.
std::optional<Statement> out_of_place(const Statement& statement, Dialect dialect);

// Whether drop-inplace swaps the statement for its out-of-place form. Throws Unsupported where Paddle's
// wrapper fails at that: the op has no such form, or the destination is passed by keyword.
bool is_dropped(const Statement& statement, Dialect dialect);

// What stale-view makes of a view, or of an op that returns its operand.
enum class ViewFate : std::uint8_t {
  Copied,
  Operand,    // Paddle makes no op at all: `x[:]`, `x.contiguous()`.
  Temporary,  // It shares memory, and is taken for a new value: `x.detach()`.
};
ViewFate fate_of(const Statement& statement, const Layout& operand, const Effect& view, Dialect dialect,
                 bool dynamic);

// Whether Paddle computes the result in the op's first tensor, if it takes that for a dead temporary.
bool reuses_temporary(const Statement& statement, const Layout& operand, const Layout& result);

}  // namespace conform
