#include "reports/issue_form.h"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <sstream>

#include "reports/markdown.h"

namespace conform {
namespace {

// The value on the environment's line "KEY: value".
std::string environment_value(const TargetInfo& target, const std::string& key) {
  std::istringstream lines(target.environment);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key + ":")) return markdown_text(boost::trim_copy(line.substr(key.size() + 1)));
  }
  return "Unknown";
}

}  // namespace

std::string fill_issue_form(const IssueParts& parts, const TargetInfo& target,
                            const FrameworkTarget& framework, const std::string& stage) {
  const Stage& blamed = framework.stage(stage);
  const Tracker& tracker = framework.tracker(blamed.name);
  const std::map<std::string, std::string> values = {
      {"summary", parts.summary},
      {"script", parts.script},
      {"results", parts.results},
      {"error", parts.error},
      {"analysis", parts.analysis},
      {"fuzzer_label", parts.fuzzer_label},
      {"versions", versions_block(target.version, target.environment)}};
  const auto value_of = [&](const std::string& name) {
    return name.starts_with(kEnvironmentPlaceholder)
               ? environment_value(target, name.substr(kEnvironmentPlaceholder.size()))
               : values.at(name);
  };
  const std::string start = tracker.title.empty() ? parts.compiler + ":" : tracker.title;
  std::string text = fmt::format("# {}\n\n", markdown_text(start + " " + parts.title));
  // A bug in the user's own stage is none of the framework's, although its report borrows that form. A stage
  // that the target doesn't have is the backend of a user's script.
  const bool is_users = blamed.is_user_supplied || (!stage.empty() && stage != blamed.name);
  if (tracker.is_user_supplied || !is_users)
    text += fmt::format("> File this report with {}: <{}>\n\n", markdown_text(tracker.name), tracker.url);
  for (const Tracker::Field& field : tracker.form) {
    const std::string answer = boost::trim_copy(fill_placeholders(field.text, value_of));
    text += fmt::format("### {}\n\n{}\n\n", markdown_text(field.heading), answer.empty() ? "None." : answer);
  }
  return text;
}

}  // namespace conform
