#pragma once

#include "reports/check_report.h"

// The terminal shows everything that `check` has seen. The files that it writes are meant for a public issue
// tracker, so they must hold no value from the command line, the environment or the script's data.
// conform_check/privacy.py decides which values are private.
namespace conform {

inline constexpr const char* kSourceWarning =
    "This file contains your source code, because the reduction did not finish. Read it before you share it.";

// Whether the files have to start with kSourceWarning.
bool holds_source(const CheckReport& report);

// The report with its shareable parts in place of the private ones.
CheckReport for_sharing(CheckReport report);

// The target without those lines of its environment description that quote a variable or a path.
TargetInfo for_sharing(TargetInfo target);

}  // namespace conform
