#pragma once

#include <string>
#include <string_view>

#include "engine/targets/framework_target.h"

namespace conform {

// Whether the target generates kernels for a GPU, and on this device has an interpreter run them.
bool interprets_kernels(const FrameworkTarget& framework, std::string_view device);

// The lines with which a repro chooses its device. If the kernels were interpreted, they choose a GPU where
// there is one, and otherwise set up the interpreter with the worker's own code.
std::string device_lines(const FrameworkTarget& framework, std::string device);

}  // namespace conform
