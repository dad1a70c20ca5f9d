#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "engine/program/program.h"

namespace conform {

// The case that a path names: a case file, or a finding's folder.
std::string case_file_of(const std::string& path);

// Calls `visit` with each case file that the paths name or hold, and gives the highest status. A folder
// that can't be listed or has no case gives a warning and BadInput.
Exit for_each_case_file(const std::vector<std::string>& paths,
                        const std::function<Exit(const std::string&)>& visit);

// A mistyped target or kind in a `known` record would make the case new, with no word why.
void warn_of_typos(const std::string& path, const Case& program);

}  // namespace conform
