#pragma once

#include <memory>

#include "engine/targets/target.h"

namespace conform {

// See start_target. `target` must outlive the result; `options.custom` does.
std::unique_ptr<Target> start_python_target(const FrameworkTarget& target, const TargetOptions& options);

}  // namespace conform
