#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace conform {

using Json = nlohmann::ordered_json;

// Both functions replace invalid UTF-8, which can occur in a path or in a framework's error message.
std::string dump(const Json& json, int indent = -1);
std::string valid_utf8(std::string_view text);

}  // namespace conform
