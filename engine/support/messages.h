#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

using Words = std::set<std::string>;

// Shortens the user's text to fit one line of a message, and replaces control characters with '?'.
std::string excerpt(std::string_view text, std::size_t limit = 60);

// Makes multi-line text safe for a terminal and for XML. The result is valid UTF-8, with '?' in place of
// control characters other than newlines and tabs.
std::string printable(std::string_view text);

// Returns `excerpt(text)` in single quotes.
std::string quote(std::string_view text);

// Quotes the text, if necessary, so that a shell reads it as one word.
std::string shell_word(const std::string& text);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string join(const Words& words, std::string_view separator = ", ");

// A hash of eight hexadecimal digits for use in file names. It is the same on every machine.
std::string digest(std::string_view text);

// "1 element", "2 elements"
std::string counted(std::size_t count, std::string_view noun);

// Returns "; did you mean 'add_'?", or an empty string if no choice is close enough to suggest a typo.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices);

// Returns "unknown dtype 'flot32'; did you mean 'float32'?". If no choice is close, lists them all instead.
std::string unknown(std::string_view what, std::string_view word, const std::vector<std::string>& choices);

}  // namespace conform
