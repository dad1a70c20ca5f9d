#pragma once

#include <functional>

#include "engine/eager/reference.h"

namespace conform::reducer {

// After tensors have shrunk, the dimensions, sizes and indices that statements give may be out of range. This
// changes them, one statement at a time, until the engine's result is `wanted` or nothing helps. It asks the
// engine alone, so it costs no compile. `reference` is the case's, before and after.
void mend(Case& program, Reference& reference, Dialect dialect,
          const std::function<bool(const Reference&)>& wanted);

}  // namespace conform::reducer
