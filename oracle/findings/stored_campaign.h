#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

// A campaign's folder as it was left, by any release, with the findings that it was killed before listing. A
// finding that can't be read adds a message to `damage`. Throws CaseError if there is no summary.json, or it
// can't be read.
CampaignSummary read_campaign(const std::filesystem::path& root, std::vector<std::string>& damage);

// The cases in a folder that conform-diff wrote, if it is there. Those that can't be read add to `damage`.
struct StoredCase {
  std::filesystem::path path;
  Case program;
};
std::vector<StoredCase> read_stored_cases(const std::filesystem::path& folder,
                                          std::vector<std::string>& damage);

}  // namespace conform
