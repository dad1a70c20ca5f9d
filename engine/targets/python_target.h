#pragma once

#include <memory>

#include "engine/targets/target.h"

namespace conform {

// See start_target. `target` must outlive the result; `options.custom` does.
std::unique_ptr<Target> start_python_target(const FrameworkTarget& target, const TargetOptions& options);

// The framework's ops. This only imports the framework, so it takes far less time than starting the target.
// Throws TargetError.
std::vector<FrameworkOp> list_framework_ops(const FrameworkTarget& target, const TargetOptions& options);

}  // namespace conform
