#include "engine/support/messages.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>
#include <cctype>
#include <numeric>

#include "engine/support/json.h"

namespace conform {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Edit distance that ignores case, and counts a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string excerpt(std::string_view text, std::size_t limit) {
  std::size_t length = std::min(text.size(), limit);
  // Do not end in the middle of a UTF-8 character.
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string result(text.substr(0, length));
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return length < text.size() ? result + "..." : result;
}

std::string printable(std::string_view text) {
  std::string result = valid_utf8(text);
  std::erase(result, '\r');
  for (const std::string_view forbidden : {"\uFFFE", "\uFFFF"}) {  // XML does not allow these.
    for (std::size_t at = 0; (at = result.find(forbidden, at)) != std::string::npos;) {
      result.replace(at, forbidden.size(), 1, '?');
    }
  }
  std::replace_if(
      result.begin(), result.end(),
      [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7F; }, '?');
  return result;
}

std::string quote(std::string_view text) { return fmt::format("'{}'", excerpt(text)); }

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./=:,+@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string join(const Words& words, std::string_view separator) {
  return fmt::to_string(fmt::join(words, separator));
}

std::string digest(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:08x}", crc.checksum());
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices) {
  const std::string* best = nullptr;
  std::size_t least = word.size() <= 5 ? 2 : 3;
  for (const std::string& choice : choices) {
    if (word.size() >= choice.size() + least) continue;
    if (const std::size_t count = edit_distance(word, choice); count < least) {
      least = count;
      best = &choice;
    }
  }
  return best == nullptr ? "" : fmt::format("; did you mean '{}'?", *best);
}

std::string unknown(std::string_view what, std::string_view word, const std::vector<std::string>& choices) {
  const std::string guess = did_you_mean(word, choices);
  return fmt::format("unknown {} {}{}", what, quote(word),
                     guess.empty() ? "; expected one of " + join(choices) : guess);
}

}  // namespace conform
