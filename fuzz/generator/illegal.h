#pragma once

#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Ends the program in a statement that eager mode rejects: a legal draft with one thing broken, be it a
// dtype, a shape, an index or the aliasing of its operands. Gives false if it found none.
bool append_illegal(Workspace& space, const Menu& menu, Choices& choices);

}  // namespace conform
