#pragma once

#include "engine/compiler/compiler.h"
#include "engine/eager/observation.h"

namespace conform {

// Runs a verified case with its function compiled. The setup runs eagerly, and then the warm-up calls and the
// call go through a cache of graphs. An error at compile time or run time is returned as an observation that
// raised.
Observation run_compiled(const Case& program, const Compiler& compiler);

}  // namespace conform
