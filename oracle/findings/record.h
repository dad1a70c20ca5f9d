#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/findings/finding.h"

// A finding's record.jsonl. The name keeps it from being taken for a case file. Reading throws CaseError,
// with `origin` first.
namespace conform {

std::string print_record(const Finding& finding);

// Of the finding's summary, it gives the cause, `known` and `issue`.
Finding parse_record(std::string_view text, const std::string& origin);

// The kinds of a divergence, so at least one.
std::vector<Kind> kinds_named(const std::vector<std::string>& names, const std::string& origin);

}  // namespace conform
