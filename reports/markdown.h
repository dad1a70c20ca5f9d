#pragma once

#include <string>
#include <string_view>

// Any text as Markdown that shows it and does nothing else.
namespace conform {

// A block of code, and a blank line.
std::string fenced(std::string_view language, std::string_view text);

// Code within a line or a table's cell. Empty for an empty text.
std::string code_span(std::string_view text);

// One line of text that shows as it is, in a heading or a table too.
std::string markdown_text(std::string_view text);

}  // namespace conform
