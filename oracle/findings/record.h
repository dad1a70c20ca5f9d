#pragma once

#include <string>

#include "engine/support/json.h"
#include "oracle/findings/finding.h"

// A finding's record.jsonl, which holds everything that its reports are written from. The extension keeps the
// file from being mistaken for a case file (*.json).
namespace conform {

inline constexpr const char* kRecordFile = "record.jsonl";

std::string print_record(const Finding& finding);

// The result has no id, hits, times or variants, which are stored elsewhere. Throws CaseError.
Finding read_record(const Json& json);

}  // namespace conform
