#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace conform {

using Json = nlohmann::ordered_json;

// Text with invalid UTF-8 replaced, since it may hold a path or a framework's message.
std::string dump(const Json& json, int indent = -1);
std::string valid_utf8(std::string_view text);

}  // namespace conform
