#pragma once

#include "reports/check_report.h"

// The terminal shows all that `check` has seen. Its files are meant for a public tracker, so they hold no
// value from the command line, the environment or the script's data. conform_check/privacy.py decides which
// those are.
namespace conform {

inline constexpr const char* kSourceWarning =
    "This file contains your source code, because the reduction did not finish. Read it before you share it.";

// Whether the files have to start with kSourceWarning.
bool holds_source(const CheckReport& report);

// The report with its shareable parts in place of the private ones.
CheckReport for_sharing(CheckReport report);

// Without the lines of its environment's description that quote a variable or a path.
TargetInfo for_sharing(TargetInfo target);

}  // namespace conform
