#pragma once

#include "oracle/reducer/reducer.h"

namespace conform {

// A minimal case's last statement may only report damage that an earlier one did: `nonzero` of a stale view
// has the wrong shape, and an index into a tensor that was never reshaped raises. A warm-up call or a
// returned input may only repeat it. If the case has a wrong result without them, or has one beside a change
// in aliasing, or static raises either way, this cuts that instead, and so arrives at the one case that
// all such forms of a bug share. Otherwise it gives the reduction back.
Reduction trace_to_origin(Reduction reduction, Target& target, const ReduceOptions& options);

}  // namespace conform
