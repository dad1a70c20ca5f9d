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

// Calls `visit` with each case file that the paths name or hold, and gives the highest status. A folder
// that can't be listed or has no case gives BadInput, and `complain` is told why.
Exit for_each_case_file(const std::vector<std::string>& paths,
                        const std::function<Exit(const std::string&)>& visit,
                        const std::function<void(const std::string&)>& complain = warn);

// Counts what became of the cases of one command, to tell whether it compared too little.
class ComparedCases {
 public:
  // `as_recorded`: the case is refused, and its record says so.
  void add(const Judgement& judgement, bool as_recorded = false);

  // A refusal, or that a case is undefined, answers one who named the file. A folder has to be compared, and
  // so have cases of which a report is written.
  std::optional<std::string> shortfall(const std::vector<std::string>& paths, bool reported = false) const;

 private:
  int cases_ = 0;
  int compared_ = 0;
  int changed_ = 0;  // Of those, where the compiler did more than run the program as it was.
  int answered_ = 0;
  int refused_as_recorded_ = 0;
};

// A mistyped target or kind in a `known` record would make the case new, with no word why.
void warn_of_typos(const std::string& path, const Case& program, const std::string& in_use);

}  // namespace conform
