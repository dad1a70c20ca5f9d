#pragma once

#include <string>

#include "engine/tensor/array.h"

namespace conform {

// The elements as nested Python lists. A long one is wrapped, with `indent` spaces before each further line.
std::string python_list(const Array& array, int indent);

// An expression that makes the tensor in the dialect's framework. It may use NumPy, as `np`.
std::string python_tensor(const Array& array, Dialect dialect, int indent);

}  // namespace conform
