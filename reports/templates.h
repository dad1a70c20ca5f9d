#pragma once

#include <kainjow/mustache.hpp>
#include <string>

#include "engine/support/messages.h"

// HTML and XML are rendered from Mustache templates, which escape every value. If an item of a list lacks a
// key, Mustache looks the key up in the enclosing data, so each item must set all of its keys.
namespace conform {

namespace mustache = kainjow::mustache;

inline std::string render_template(const char* text, const mustache::data& data) {
  return printable(mustache::mustache(text).render(data));
}

// For a section that is left out if the text is empty.
inline mustache::data if_any(const std::string& text) {
  return text.empty() ? mustache::data(false) : mustache::data(text);
}

// Only web addresses become links: a javascript: link could run code.
inline mustache::data link_to(const std::string& issue) {
  return if_any(issue.starts_with("https://") || issue.starts_with("http://") ? issue : "");
}

}  // namespace conform
