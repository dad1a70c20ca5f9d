#pragma once

#include <span>
#include <string>

#include "engine/support/out_folder.h"

namespace conform {

// Makes the folder for the reports of `run` or `check`. It throws if a file with one of those names may not
// be replaced, so that the user hears of it before the work starts.
OutFolder open_report_folder(const std::string& out, std::span<const char* const> names);

}  // namespace conform
