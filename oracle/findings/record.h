#pragma once

#include <string>
#include <string_view>

#include "oracle/findings/finding.h"

// A finding's record.jsonl. The name keeps it from being taken for a case file. Reading throws CaseError,
// with `origin` first.
namespace conform {

inline constexpr const char* kRecordFile = "record.jsonl";

std::string print_record(const Finding& finding);

// It has no id, hits, times or variants.
Finding parse_record(std::string_view text, const std::string& origin);

}  // namespace conform
