#pragma once

#include <string>

#include "engine/support/json.h"
#include "engine/tensor/array.h"

namespace conform {

// {"dtype", "shape", "data"}, as in a case file. Reading rounds data to the dtype, and throws
// CaseError with the cause alone; the caller adds the place.
Json to_json(const Array& array);
Array array_from_json(const Json& json);

// The same as text on one line, with floats in no more digits than their dtype needs.
std::string print_array(const Array& array);

}  // namespace conform
