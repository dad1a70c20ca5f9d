#pragma once

#include "engine/ops/call.h"

namespace conform {

// Lays out a new result as eager mode would, and says in `order_known` whether that is certain. Paddle's
// results are contiguous, unless the op says otherwise; PyTorch's pointwise ops and copies follow their
// operands' order.
void lay_out(const Call& call, Effect& effect);

}  // namespace conform
