#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace conform {

struct Token {
  enum class Kind : std::uint8_t { Word, Number, String, Symbol, End };
  Kind kind = Kind::End;
  std::string_view text;  // Part of the line. A number has no sign, and a string has its quotes.
};

// The tokens of one line, without its comment; the last is End. Throws CaseError.
std::vector<Token> tokenize(std::string_view line);

bool is_identifier(std::string_view text);

// The width of the line's leading whitespace, in columns.
int indentation(std::string_view line);

}  // namespace conform
