#pragma once

#include "engine/ops/op.h"

namespace conform {

// Whether the op's kernel only copies its first operand.
bool merely_copies(const Op& op);

}  // namespace conform
