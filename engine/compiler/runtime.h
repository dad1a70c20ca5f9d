#pragma once

#include "engine/compiler/compiler.h"
#include "engine/eager/observation.h"

namespace conform {

// Runs a verified case with its function compiled: the setup eagerly, then the warm-up calls and the call
// through a cache of graphs. An error at compile time or at run time is an observation that raised.
Observation run_compiled(const Case& program, const Compiler& compiler);

}  // namespace conform
