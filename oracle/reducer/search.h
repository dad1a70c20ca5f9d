#pragma once

#include "oracle/reducer/reducer.h"

// The driver of the passes. It holds the smallest case so far that shows the difference, and tries the
// passes' edits on it. It judges candidates with `options.judge`, and doesn't confirm the result.
namespace conform::reducer {

// The first phase: one round of the passes that decide which statements stay.
Reduction remove_statements(Reduction start, Target& target, const ReduceOptions& options);

// The second phase: runs all passes, starting at `first_simplifying_pass`, until a whole round changes
// nothing.
Reduction simplify(Reduction start, Target& target, const ReduceOptions& options);

}  // namespace conform::reducer
