#pragma once

#include <filesystem>

#include "engine/support/json.h"
#include "oracle/findings/finding.h"

// Converts what releases 0.2 and 0.3 stored into the current format, so that the ordinary readers need to
// know only that format. Current JSON passes through unchanged. So does malformed JSON, which the readers
// report.
namespace conform {

// Throws CaseError if the folder holds a campaign from before release 0.2. It writes nothing.
void refuse_unsupported_release(const std::filesystem::path& folder);

// Converts a summary.json. Throws CaseError if it is from before release 0.2.
Json upgrade_summary(Json summary);

// Converts a finding's record.jsonl.
Json upgrade_record(Json record);

// Converts a cause, such as the one in a corpus case's `known` record.
Json upgrade_cause(Json cause);

// Builds a finding that has no record.jsonl, from the case.json in its folder and from `listed`, its entry in
// summary.json. Releases 0.2 and 0.3 stored a finding that way if they had merged or carried it over from
// release 0.1. It has no results of the two runs. Its title is the heading of the folder's report.md, or else
// the finding's id. Throws CaseError.
Finding finding_from_case_file(const std::filesystem::path& folder, const Finding& listed,
                               const std::string& framework_version);

}  // namespace conform
