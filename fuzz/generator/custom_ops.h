#pragma once

#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Defines an op that writes one or several of its arguments, and appends a call of it: on views, on arguments
// that share memory, on clones. Says whether that worked.
bool append_custom_op(Workspace& space, const Menu& menu, Choices& choices);

}  // namespace conform
