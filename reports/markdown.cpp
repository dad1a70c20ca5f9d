#include "reports/markdown.h"

#include <fmt/core.h>

#include "engine/support/messages.h"

namespace conform {
namespace {

std::string backticks_beyond(std::string_view text, std::string fence) {
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

}  // namespace

std::string fenced(std::string_view language, std::string_view text) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", backticks_beyond(text, "```"), language, text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string code_span(std::string_view text) {
  if (text.empty()) return {};
  std::string line;
  for (const char letter : printable(text)) {
    // A table is cut into cells before its code is seen, and an escape for that can itself be escaped.
    line += letter == '|' ? "¦" : letter == '\n' || letter == '\r' ? " " : std::string(1, letter);
  }
  const std::string fence = backticks_beyond(line, "`");
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  const std::string line = excerpt(printable(text), std::string_view::npos);
  for (std::size_t at = 0; at < line.size(); ++at) {
    // Only an underscore that starts a word can open emphasis, so `add_` stays as it is written.
    const bool opens =
        line[at] == '_' && (at == 0 || std::isalnum(static_cast<unsigned char>(line[at - 1])) == 0);
    if (opens || std::string_view("\\`*[]<>|~&#$").find(line[at]) != std::string_view::npos) escaped += '\\';
    escaped += line[at];
  }
  return escaped;
}

}  // namespace conform
