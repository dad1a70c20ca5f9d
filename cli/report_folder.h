#pragma once

#include <span>
#include <string>

#include "engine/support/out_folder.h"

namespace conform {

// Creates the folder for the reports of `run` or `check`. Throws if it has a file with one of those names
// that must not be replaced, so that the user finds out before the work starts.
OutFolder open_report_folder(const std::string& out, std::span<const char* const> names);

}  // namespace conform
