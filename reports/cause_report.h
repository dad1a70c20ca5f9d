#pragma once

#include <cstdint>
#include <string>

#include "oracle/causes/cause.h"

namespace conform {

// "the pass reinplace of inductor", "aot_eager"; empty if neither a stage nor a pass is to blame.
std::string blame_text(const Cause& cause);

// A line for each step of a pattern, and for each condition.
std::vector<std::string> essentials_of(const Pattern& pattern);

// Markdown for a bug report: what is essential, the ops that it was seen with, the blame and any hits.
std::string cause_report(const Cause& cause, std::int64_t hits = 0);

}  // namespace conform
