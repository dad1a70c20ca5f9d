#pragma once

#include "engine/ops/op.h"

namespace conform {

// Whether all that the op's kernel does is copy its first operand.
bool merely_copies(const Op& op);

}  // namespace conform
