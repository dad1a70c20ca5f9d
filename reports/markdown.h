#pragma once

#include <string>
#include <string_view>

// Escapes arbitrary text for Markdown, so that it is shown as it is and never read as markup.
namespace conform {

// A fenced code block, followed by a blank line.
std::string fenced(std::string_view language, std::string_view text);

// For a bug report: the framework's version, or the long description of its environment folded under that.
std::string versions_block(std::string_view version, std::string_view environment);

// Code within a line or a table's cell. Empty for an empty text.
std::string code_span(std::string_view text);

// One line of text that shows as it is, in a heading or a table too.
std::string markdown_text(std::string_view text);

}  // namespace conform
