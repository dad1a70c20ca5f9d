#include "engine/program/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/program/case_file.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

// A symbol is listed before its prefixes, so that the longest match wins.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"(",  ")",  ",",  "[",  "]",  ":",  "...", ".",  "**=", "//=", "<<=", ">>=", "**", "//",
     "<<", ">>", "==", "!=", "<=", ">=", "+=",  "-=", "*=",  "/=",  "%=",  "&=",  "|=", "^=",
     "@=", "=",  "+",  "-",  "*",  "/",  "%",   "&",  "|",   "^",   "@",   "<",   ">",  "~"});

constexpr std::string_view kNoBreakSpace = "\u00a0";  // Common in code copied from a web page.

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

// Includes letters, so that `2x` and `0x1f` are each reported as one invalid number.
std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool exponent_sign = (c == '+' || c == '-') && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_word_part(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

[[noreturn]] void refuse_character(std::string_view rest, std::size_t column) {
  if ((rest[0] & 0x80) != 0) {
    throw CaseError(fmt::format("found a character that is not ASCII at column {}: {}", column, quote(rest)));
  }
  if (rest[0] < ' ' || rest[0] == 0x7F) {
    throw CaseError(fmt::format("found the control character {:#04x} at column {}", int{rest[0]}, column));
  }
  throw CaseError(fmt::format("unexpected {} at column {}{}", quote(rest.substr(0, 1)), column,
                              rest[0] == ';' ? "; a line holds one statement" : ""));
}

// A string only names a mode or holds an einsum equation, so a small character set without escapes is enough.
Token string_token(std::string_view rest, std::size_t column) {
  const auto fits = [](char c) {
    return is_word_part(c) || std::string_view(" ,.>-").find(c) != std::string_view::npos;
  };
  const auto* end = std::find_if_not(rest.begin() + 1, rest.end(), fits);
  if (end == rest.end() || *end != rest[0]) {
    throw CaseError(
        fmt::format("found a string at column {} that is not closed, or holds more than letters, digits, "
                    "spaces and _ , . - >",
                    column));
  }
  return {Token::Kind::String, {rest.begin(), end + 1}};
}

Token first_token(std::string_view rest, std::size_t column) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {Token::Kind::Number, rest.substr(0, number_length(rest))};
  }
  if (rest[0] == '"' || rest[0] == '\'') return string_token(rest, column);
  if (is_word_part(rest[0])) {
    return {Token::Kind::Word, {rest.begin(), std::find_if_not(rest.begin(), rest.end(), is_word_part)}};
  }
  for (std::string_view symbol : kSymbols) {
    if (rest.starts_with(symbol)) return {Token::Kind::Symbol, symbol};
  }
  refuse_character(rest, column);
}

}  // namespace

std::vector<Token> tokenize(std::string_view line) {
  if (line.size() > kMaxLineBytes) {
    throw CaseError(fmt::format("the line has {} bytes; the limit is {}", line.size(), kMaxLineBytes));
  }
  std::vector<Token> tokens;
  std::size_t at = 0;
  while ((at = line.find_first_not_of(" \t\r\n", at)) != std::string_view::npos) {
    if (line[at] == '#') {
      at = line.find_first_of("\r\n", at);
    } else if (line.substr(at).starts_with(kNoBreakSpace)) {
      at += kNoBreakSpace.size();
    } else {
      tokens.push_back(first_token(line.substr(at), at + 1));
      at += tokens.back().text.size();
    }
  }
  tokens.emplace_back();
  return tokens;
}

int indentation(std::string_view line) {
  constexpr int kTab = 8;
  int columns = 0;
  for (; line.starts_with(' ') || line.starts_with('\t') || line.starts_with(kNoBreakSpace);
       line.remove_prefix(line.starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1))
    columns += line.starts_with('\t') ? kTab - columns % kTab : 1;
  return columns;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), is_word_part);
}

}  // namespace conform
