#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/json.h"

namespace conform {

// A project's issue tracker, and the form in which it wants bug reports.
struct Tracker {
  struct Field {
    std::string heading;
    std::string text;  // Markdown with placeholders, such as "{script}" or "{environment:OS}".
  };

  std::string name;
  std::string url;
  std::string title;  // How an issue's title starts. If empty, it starts with the compiler's name.
  std::vector<Field> form;
  std::vector<std::string> stages;  // It takes the bugs of these stages, or of all stages if this is empty.
  bool is_user_supplied = false;
};

// Reads an entry of a target file's `trackers`, without checking that its stages exist. Throws CaseError.
Tracker read_tracker(const Json& json);

// Replaces each placeholder in a field's text by value(name). The values are not searched for placeholders.
std::string fill_placeholders(const std::string& text,
                              const std::function<std::string(const std::string& name)>& value);

inline constexpr std::string_view kEnvironmentPlaceholder = "environment:";

}  // namespace conform
