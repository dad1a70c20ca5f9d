#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/check/check.h"

// Looks up the bug that `check` has found in the corpus.
namespace conform {

struct KnownBugs {
  std::vector<Cause> causes;
  std::map<std::string, KnownBug> by_id;
};

// The bugs that the corpus records for this version of the target.
KnownBugs read_known_bugs(const CheckOptions& options, const TargetInfo& target);

// The bug of a corpus case.
KnownBug bug_of_record(const std::string& id, const Case& program, const TargetInfo& target);

// Sets `report.known` if the signature in `report.blame` identifies a known bug of the blamed stage.
void match_signature(CheckReport& report, const CheckOptions& options);

// Takes the case that a script was reduced to. If it parses and diverges on the target as the script does,
// adds it to the report. Unless the bug is known already, the case is then matched against the known bugs,
// using the stage and passes that were blamed for the script.
void match_case(CheckReport& report, const std::string& text, const FrameworkTarget& framework,
                const CheckOptions& options);

}  // namespace conform
