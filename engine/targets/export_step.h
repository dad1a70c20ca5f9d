#pragma once

#include <string>

#include "engine/targets/framework_target.h"

namespace conform {

// The name of the function that `export_definitions` defines as the compiled form of `f`.
inline constexpr const char* kExportedFunction = "exported";

// Python that wraps the case's function `f` in a model, exports that with `expression` at the first call, and
// uses it for every later call that it claims to accept. `f` must take its state as ordinary arguments.
//
// If the runtime doesn't promise that a write is visible, the model also returns the written tensor, and
// kExportedFunction copies it back. So the exported function can be compared like any compiled one.
std::string export_definitions(const FrameworkTarget& target, const Case& program,
                               const std::string& expression);

}  // namespace conform
