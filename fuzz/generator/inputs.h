#pragma once

#include "fuzz/generator/workspace.h"

namespace conform {

// Adds an argument of that dtype and shape, and returns its name or kNoName. Depending on the policy, it may
// be a slice or a transpose of an input, even of an input that is an argument too. It never lies in the block
// of memory numbered `apart`.
NameId add_argument(Workspace& space, Choices& choices, DType dtype, const Dims& shape, int apart = -1);

// `source[start : start + size * step : step, ...]`
Statement slice_statement(NameId source, const Dims& starts, const Dims& shape, const Dims& steps);

// Adds a warm-up call to a finished case. The call passes the same tensors, other tensors, or tensors with
// other sizes or aliasing. This may make the case illegal or undefined, so the caller has to evaluate it
// again.
void add_warmup(Case& program, Choices& choices, const Workspace& space);

}  // namespace conform
