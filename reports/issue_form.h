#pragma once

#include <string>

#include "engine/targets/target.h"

namespace conform {

// The parts of a bug report, which the placeholders of a tracker's form stand for. All but the title and the
// label are Markdown blocks that end with a blank line, or are empty.
struct IssueParts {
  std::string compiler;
  std::string title;  // Plain text.
  std::string summary;
  std::string script;
  std::string results;
  std::string error;
  std::string analysis;
  std::string fuzzer_label;
};

// The report in the form of the project that owns `stage`, with the address at which to file it. An empty
// stage means the target's own.
std::string fill_issue_form(const IssueParts& parts, const TargetInfo& target,
                            const FrameworkTarget& framework, const std::string& stage);

}  // namespace conform
