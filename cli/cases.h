#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/console.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The case that a path names: a case file, or a finding's folder.
std::string case_file_of(const std::string& path);

// The `about` note of a diverging case as an indented line, to go below its verdict. Otherwise empty.
std::string about_line(const Case& program, const Judgement& judgement);

// Calls `visit` with each case file that the paths name or contain, and returns the most severe status. A
// folder that can't be listed or has no cases gives BadInput, and `complain` is called with the reason.
Exit for_each_case_file(const std::vector<std::string>& paths,
                        const std::function<Exit(const std::string&)>& visit,
                        const std::function<void(const std::string&)>& complain = warn);

// Counts the verdicts of one command's cases, to tell whether too few were compared for it to pass.
class ComparedCases {
 public:
  // `as_recorded`: the case is refused, and its record says so.
  void add(const Judgement& judgement, bool as_recorded = false);

  // Why too few cases were compared, if that is so. For files that the user named one by one, `refused` and
  // `undefined` are acceptable answers. For a folder, or if a report is written (`reported`), only cases that
  // were really compared count.
  std::optional<std::string> shortfall(const std::vector<std::string>& paths, bool reported = false) const;

 private:
  int cases_ = 0;
  int compared_ = 0;
  int changed_ = 0;  // Compared cases that the compiler did not just run unchanged.
  int refused_or_undefined_ = 0;
  int refused_as_recorded_ = 0;
};

// Warns of an unknown target or kind in a `known` record. Such a typo would otherwise silently make a known
// case new.
void warn_of_typos(const std::string& path, const Case& program, const std::string& in_use);

}  // namespace conform
