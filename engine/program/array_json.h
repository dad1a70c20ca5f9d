#pragma once

#include <string>

#include "engine/support/json.h"
#include "engine/tensor/array.h"

namespace conform {

// Convert between an array and the {"dtype", "shape", "data"} object of a case file. Reading rounds the data
// to the dtype, and throws CaseError without a location. Data that follow a rule are written as that rule.
Json to_json(const Array& array);
Array array_from_json(const Json& json);

// Prints that object on one line, using no more digits for a float than its dtype needs.
std::string print_array(const Array& array);

}  // namespace conform
