#pragma once

#include <memory>

#include "engine/compiler/compiler.h"
#include "engine/targets/target.h"

namespace conform {

// Starts the built-in static compiler as a target. The reference engine serves as its eager mode. Throws
// std::invalid_argument for an unknown fault or pass.
std::unique_ptr<Target> start_builtin(const TargetOptions& options);

// Like `start_builtin`, for a caller that wants to inspect the graphs.
std::unique_ptr<Target> make_builtin(const CompilerOptions& options);

}  // namespace conform
