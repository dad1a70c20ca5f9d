#pragma once

#include "oracle/reducer/reducer.h"

namespace conform {

// The last statement of a minimal case may only expose an earlier statement's bug. For example, `nonzero` of
// a stale view has the wrong shape, and indexing a tensor raises if its reshape was lost. Likewise, a warm-up
// call or a returned input may only repeat a wrong result.
//
// This function looks for the earlier bug: a wrong result that remains without those parts or that
// accompanies wrong aliasing, or a compile error that remains without them. Before an error or a crash, a
// tensor that wrongly needs a gradient, or wrongly needs none, counts too. If there is such a bug, it is
// reduced instead, so that all such forms of a bug end in the same case. Otherwise the reduction is returned
// unchanged.
Reduction trace_to_origin(Reduction reduction, Target& target, const ReduceOptions& options);

}  // namespace conform
