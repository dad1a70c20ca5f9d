#pragma once

#include <memory>

#include "engine/targets/target.h"

namespace conform {

// Starts one of framework_targets(). See start_target.
std::unique_ptr<Target> start_python_target(const TargetOptions& options);

}  // namespace conform
