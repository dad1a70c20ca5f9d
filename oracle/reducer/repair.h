#pragma once

#include <functional>

#include "engine/eager/reference.h"

namespace conform::reducer {

// After tensors have shrunk, the dimensions, sizes and indices in a statement may be out of range. This
// adjusts them, one statement at a time, until `wanted` accepts the engine's result or no change helps. It
// uses only the engine, so it costs no compile. `reference` must be the case's result, and is kept up to
// date.
void repair(Case& program, Reference& reference, Dialect dialect,
            const std::function<bool(const Reference&)>& wanted);

}  // namespace conform::reducer
