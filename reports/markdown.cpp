#include "reports/markdown.h"

#include <fmt/core.h>

#include "engine/support/messages.h"

namespace conform {
namespace {

std::string fence_not_in(std::string_view text, std::string fence) {
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

}  // namespace

std::string fenced(std::string_view language, std::string_view text) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", fence_not_in(text, "```"), language, text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string versions_block(std::string_view version, std::string_view environment) {
  if (environment.empty()) return fenced("text", version);
  return fmt::format("{}\n\n<details><summary>Environment</summary>\n\n{}</details>\n\n",
                     markdown_text(version), fenced("text", environment));
}

std::string code_span(std::string_view text) {
  if (text.empty()) return {};
  std::string line;
  for (const char letter : printable(text)) {
    // A table is split at '|' before code spans are parsed, and a backslash in the text could cancel an
    // escape. So '|' is replaced by a similar character.
    line += letter == '|' ? "¦" : letter == '\n' || letter == '\r' ? " " : std::string(1, letter);
  }
  const std::string fence = fence_not_in(line, "`");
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
