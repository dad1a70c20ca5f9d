#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

// Reads a campaign's folder, written by release 0.2 or later. If the campaign was killed, the result includes
// the findings that it had saved but not yet listed in summary.json. A finding that can't be read adds a
// message to `damage`. Throws CaseError if summary.json is missing or can't be read.
CampaignSummary read_campaign(const std::filesystem::path& root, std::vector<std::string>& damage);

// The cases in a folder that conform-diff wrote; none if the folder doesn't exist. Each file that can't be
// read adds a message to `damage`.
struct StoredCase {
  std::filesystem::path path;
  Case program;
};
std::vector<StoredCase> read_stored_cases(const std::filesystem::path& folder,
                                          std::vector<std::string>& damage);

}  // namespace conform
