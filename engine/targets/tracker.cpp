#include "engine/targets/tracker.h"

#include <algorithm>
#include <regex>

#include "engine/support/json_members.h"

namespace conform {
namespace {

std::vector<Tracker::Field> read_form(const Json& json) {
  if (!json.is_object()) refuse_value("an object with a text for each heading", json);
  const std::vector<std::string> names = {"summary",  "script",   "results",     "error",
                                          "analysis", "versions", "fuzzer_label"};
  bool has_script = false;
  const auto check_placeholder = [&](const std::string& name) {
    if (!name.starts_with(kEnvironmentPlaceholder) && std::ranges::count(names, name) == 0)
      throw CaseError(unknown("placeholder", name, names));
    has_script |= name == "script";
    return name;
  };
  std::vector<Tracker::Field> form;
  for (const auto& item : json.items()) {
    form.push_back({item.key(), read_member(json, item.key().c_str(), read_string)});
    at_place(item.key(), [&] { return fill_placeholders(form.back().text, check_placeholder); });
  }
  if (!has_script)
    throw CaseError("no field has {script}, so a report would not show how to reproduce the bug");
  return form;
}

std::string read_url(const Json& json) {
  std::string url = read_string(json);
  if (!url.starts_with("http") || url.find("://") == std::string::npos ||
      url.find_first_of(" <>\r\n") != std::string::npos)
    refuse_value("an address that starts with https:// or http://", json);
  return url;
}

}  // namespace

Tracker read_tracker(const Json& json) {
  check_keys(json, {"name", "url", "form", "title", "stages"}, 3);
  return {.name = read_member(json, "name", read_string),
          .url = read_member(json, "url", read_url),
          .title = read_optional(json, "title", read_string),
          .form = read_member(json, "form", read_form),
          .stages = read_optional(json, "stages", read_strings)};
}

std::string fill_placeholders(const std::string& text,
                              const std::function<std::string(const std::string& name)>& value) {
  static const std::regex kPlaceholder(R"(\{([^{}\n]{1,100})\})");
  std::string filled;
  auto rest = text.begin();
  for (std::smatch found; std::regex_search(rest, text.end(), found, kPlaceholder); rest = found[0].second)
    filled += found.prefix().str() + value(found[1]);
  return filled.append(rest, text.end());
}

}  // namespace conform
