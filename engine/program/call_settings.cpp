#include "engine/program/call_settings.h"

#include "engine/support/json_members.h"

namespace conform {

CallSettings read_call_settings(const Json& file) {
  const auto half = [](const Json& name) {
    if (name != "bfloat16" && name != "float16") refuse_value(R"("bfloat16" or "float16")", name);
    return parse_dtype(name.get<std::string>());
  };
  const auto fraction = [](const Json& number) {
    if (!number.is_number() || number < 0 || number > 1) refuse_value("a number from 0 to 1", number);
    return std::optional(number.get<double>());
  };
  const auto randomness = [](const Json& name) {
    if (name != "pinned" && name != "free") refuse_value(R"("pinned" or "free")", name);
    return name == "free" ? Randomness::Free : Randomness::Pinned;
  };
  return {.autocast = read_optional(file, "autocast", half),
          .exact_casts = read_optional(file, "exact_casts", read_bool),
          .memory_budget = read_optional(file, "memory_budget", fraction),
          .random = read_optional(file, "random", randomness),
          .catches = read_optional(file, "catch", read_bool)};
}

std::map<std::string, std::string> print_call_settings(const CallSettings& settings) {
  std::map<std::string, std::string> keys;
  if (settings.autocast) keys["autocast"] = dump(to_string(*settings.autocast));
  if (settings.exact_casts) keys["exact_casts"] = "true";
  if (settings.memory_budget) keys["memory_budget"] = dump(*settings.memory_budget);
  if (settings.random != Randomness::None)
    keys["random"] = dump(settings.random == Randomness::Free ? "free" : "pinned");
  if (settings.catches) keys["catch"] = "true";
  return keys;
}

}  // namespace conform
