#pragma once

#include <cstdint>
#include <string>

#include "oracle/causes/cause.h"

namespace conform {

// Where the bug is, as a phrase: "the pass reinplace of Inductor", or "Dynamo (backend eager)". Empty if
// neither a stage nor a pass has been found.
std::string blame_text(const Cause& cause);

// What the bug needs, in words: one line for each step of the pattern, and one for each condition.
std::vector<std::string> essentials_of(const Pattern& pattern);

// The diagnosis, as Markdown for a bug report: what the bug needs, which ops triggered it, where it is, and
// how often it was hit.
std::string cause_report(const Cause& cause, std::int64_t hits = 0);

}  // namespace conform
