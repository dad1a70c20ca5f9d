#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

using Words = std::set<std::string>;

// Users' text made fit for one line of a message: control characters become '?', and it is cut short.
std::string excerpt(std::string_view text, std::size_t limit = 60);

// Text of several lines made safe for a terminal and for XML: valid UTF-8, with '?' for control characters
// other than line ends and tabs.
std::string printable(std::string_view text);

// The excerpt between single quotes.
std::string quote(std::string_view text);

// The text as one word of a shell's command.
std::string shell_word(const std::string& text);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string join(const Words& words, std::string_view separator = ", ");

// Eight hexadecimal digits for a file's name, which are the same on every machine.
std::string digest(std::string_view text);

// "1 element", "2 elements"
std::string counted(std::size_t count, std::string_view noun);

// "; did you mean 'add_'?", or nothing if no choice is a likely typo away.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices);

// "unknown dtype 'flot32'; did you mean 'float32'?", or else with "; expected one of ...".
std::string unknown(std::string_view what, std::string_view word, const std::vector<std::string>& choices);

}  // namespace conform
