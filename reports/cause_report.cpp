#include "reports/cause_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/compiler/faults.h"
#include "engine/support/messages.h"
#include "reports/markdown.h"

namespace conform {
namespace {

std::string code_list(const Words& words, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(words.size());
  for (const std::string& word : words) parts.push_back(code_span(excerpt(word)));
  return join(parts, separator);
}

std::string essentials(const Showing& showing) {
  std::string text = "- Essential, where m1, m2 and so on are blocks of memory:\n";
  for (const std::string& line : describe(showing.pattern)) text += fmt::format("  - {}\n", line);
  return text;
}

}  // namespace

std::string blame_text(const Cause& cause) {
  if (cause.passes.empty()) return cause.stage;
  return fmt::format("the pass {}{}{}", join(cause.passes, " with "), cause.stage.empty() ? "" : " of ",
                     cause.stage);
}

std::string cause_report(const Cause& cause, std::int64_t hits) {
  std::string text = "What experiments on it show:\n\n";
  if (!cause.showings.empty()) text += essentials(cause.showings[0]);
  if (cause.showings.size() > 1)
    text += fmt::format("- It has {} too.\n", counted(cause.showings.size() - 1, "other minimal form"));
  if (!cause.seen_with.empty()) text += fmt::format("- Seen with: {}.\n", code_list(cause.seen_with, ", "));
  if (!cause.stage.empty()) text += fmt::format("- Stage to blame: {}.\n", code_list({cause.stage}, ""));
  if (!cause.passes.empty())
    text += fmt::format("- It goes when {} is switched off.\n", code_list(cause.passes, " or "));
  const auto model = std::ranges::find(fault_table(), cause.model, &FaultEntry::name);
  if (model != fault_table().end()) {
    text += fmt::format("- A model of a reported bug predicts the wrong result exactly: {} ({}).\n",
                        model->description, model->models);
  }
  return text + fmt::format("- Hits: {}.\n\n", hits);
}

}  // namespace conform
