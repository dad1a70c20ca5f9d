#pragma once

#include <optional>

#include "engine/ops/effects.h"

// The behaviour of Paddle's to_static that the planted faults drop-inplace, stale-view and accept-illegal
// simulate. to_static has no notion of shared memory and treats every result as a new value. Only those
// faults use this file.
namespace conform {

// The out-of-place form of the statement, if its op has one.
std::optional<Statement> out_of_place(const Statement& statement, Dialect dialect);

// Whether drop-inplace replaces the statement by its out-of-place form. Throws Unsupported where Paddle's
// wrapper fails to do that: when the op has no such form, or the destination is passed by keyword.
bool is_dropped(const Statement& statement, Dialect dialect);

// How stale-view compiles a view, or an op that returns its operand.
enum class ViewLowering : std::uint8_t {
  Copied,
  Operand,    // Paddle emits no op and returns the operand: `x[:]`, `x.contiguous()`.
  Temporary,  // It shares memory, but is treated as a new value: `x.detach()`.
};
ViewLowering lowering_of_view(const Statement& statement, const Layout& operand, const Effect& view,
                              Dialect dialect, bool dynamic);

// Whether Paddle stores the result in the op's first operand when it treats that operand as a dead temporary.
bool reuses_temporary(const Statement& statement, const Layout& operand, const Layout& result);

}  // namespace conform
