#pragma once

#include <optional>
#include <string>

#include "engine/ops/scope.h"

namespace conform {

// The dtypes of the tensors that a case's function takes and makes, as far as the engine can run it.
DTypeSet dtypes_used(const Case& program, Dialect dialect);

// Why the function is outside the scope, if it is. The setup runs eagerly, so it may use anything.
std::optional<std::string> outside_scope(const Case& program, Dialect dialect, const Scope& scope);

}  // namespace conform
