#pragma once

#include <memory>

#include "engine/compiler/compiler.h"
#include "engine/targets/target.h"

namespace conform {

// The built-in static compiler as a target; its eager side is the reference engine. Throws
// std::invalid_argument for an unknown fault or pass.
std::unique_ptr<Target> start_builtin(const TargetOptions& options);

// The same, for a caller that wants to inspect the graphs.
std::unique_ptr<Target> make_builtin(const CompilerOptions& options);

}  // namespace conform
