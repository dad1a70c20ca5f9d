#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/tensor/array.h"

namespace conform {

using Json = nlohmann::ordered_json;

// {"dtype", "shape", "data"}, as in a case file. Reading rounds data to the dtype, and throws
// CaseError with the cause alone; the caller adds the place.
Json to_json(const Array& array);
Array array_from_json(const Json& json);

}  // namespace conform
