#pragma once

#include <string>
#include <vector>

#include "engine/targets/target.h"
#include "oracle/findings/stored_campaign.h"

namespace conform {

// Whether --around takes the path for a script or a notebook. Anything else is a case or a folder of cases.
bool is_script(const std::string& path);

// The seeds for --around. A script runs isolated, with the target's interpreter and time limit, and gives
// pieces of the graphs that it compiles. Throws CaseError if a path gives no seed, and TargetError.
std::vector<StoredCase> read_seeds(const std::vector<std::string>& paths,
                                   const std::vector<std::string>& script_arguments,
                                   const TargetOptions& target);

}  // namespace conform
