#include "engine/support/json.h"

#include <nlohmann/json.hpp>

namespace conform {

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) { return Json::parse(dump(text)).get<std::string>(); }

}  // namespace conform
