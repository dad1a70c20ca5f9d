#pragma once

#include "fuzz/generator/workspace.h"

namespace conform {

// A new argument of that dtype and shape, or kNoName. As the policy says, it may be a slice or a transpose
// of an input, and even of one that is an argument too, unless that lies in `apart`, a block of memory.
NameId add_argument(Workspace& space, Choices& choices, DType dtype, const Dims& shape, int apart = -1);

// `source[start : start + size * step : step, ...]`
Statement slice_statement(NameId source, const Dims& starts, const Dims& shape, const Dims& steps);

// Earlier calls of a finished case: with the same tensors, with others, or with other sizes or aliasing.
// They may well make it illegal or undefined.
void add_warmup(Case& program, Choices& choices, const Workspace& space);

}  // namespace conform
