#pragma once

#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Defines a custom op that writes one or more of its arguments, and appends a call of it. The operands may be
// views, tensors that share memory, or clones. Returns whether a call was appended.
bool append_custom_op(Workspace& space, const Menu& menu, Choices& choices);

}  // namespace conform
