#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "engine/tensor/array.h"

namespace conform {

using Json = nlohmann::ordered_json;

// {"dtype", "shape", "data"}, as in a case file. Reading rounds data to the dtype, and throws
// CaseError with the cause alone; the caller adds the place.
Json to_json(const Array& array);
Array array_from_json(const Json& json);

// The same as text on one line, with floats in no more digits than their dtype needs.
std::string print_array(const Array& array);

// Text with invalid UTF-8 replaced, since it may hold a path or a framework's message.
std::string dump(const Json& json, int indent = -1);
std::string valid_utf8(std::string_view text);

}  // namespace conform
