#pragma once

#include "oracle/reducer/reducer.h"

// The driver of the passes. It holds the smallest case yet that shows the difference, and tries their edits
// on it. It judges as `options.judge` says, and confirms nothing.
namespace conform::reducer {

// One sweep of the passes that decide which statements stay.
Reduction cut(Reduction start, Target& target, const ReduceOptions& options);

// All passes, from the first that polishes, until a whole round of them gets nowhere.
Reduction polish(Reduction start, Target& target, const ReduceOptions& options);

}  // namespace conform::reducer
