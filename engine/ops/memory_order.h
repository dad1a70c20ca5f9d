#pragma once

#include "engine/ops/call.h"

namespace conform {

// Chooses the strides that eager mode would give a new result, and clears `order_known` if they are
// uncertain. Paddle's results are contiguous unless the op says otherwise. PyTorch's pointwise ops and copies
// keep their operands' order of dimensions.
void lay_out(const Call& call, Effect& effect);

}  // namespace conform
