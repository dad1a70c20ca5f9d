#pragma once

#include <optional>
#include <string>

#include "engine/ops/scope.h"

namespace conform {

// The dtypes of the function's arguments and intermediate tensors, as far as the engine can run the case.
DTypeSet dtypes_used(const Case& program, Dialect dialect);

// Whether an input or a result has more than kMostListed elements, as far as the engine can run the case.
bool has_long_tensor(const Case& program, Dialect dialect);

// Returns the reason if the function uses an op or dtype outside the scope. The setup is not compiled, so it
// may use anything.
std::optional<std::string> outside_scope(const Case& program, Dialect dialect, const Scope& scope);

}  // namespace conform
