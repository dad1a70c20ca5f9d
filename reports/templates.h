#pragma once

#include <kainjow/mustache.hpp>
#include <string>

#include "engine/support/messages.h"

// HTML and XML come from templates, whose engine escapes every value. A name that an item of a list lacks is
// looked up in the data around it, so items set all of theirs.
namespace conform {

namespace mustache = kainjow::mustache;

inline std::string render_template(const char* text, const mustache::data& data) {
  return printable(mustache::mustache(text).render(data));
}

// For a section that is left out if the text is empty.
inline mustache::data if_any(const std::string& text) {
  return text.empty() ? mustache::data(false) : mustache::data(text);
}

}  // namespace conform
