#pragma once

#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Appends a statement that eager mode rejects. It drafts a legal statement and then breaks one thing: a
// dtype, a shape, an index or the aliasing of the operands. Returns false if it finds no such statement.
bool append_illegal(Workspace& space, const Menu& menu, Choices& choices);

}  // namespace conform
