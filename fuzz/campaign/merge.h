#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

struct MergeOptions {
  std::vector<std::filesystem::path> campaigns;
  std::filesystem::path out;                  // If it holds a campaign, that is merged too.
  std::vector<std::filesystem::path> corpus;  // The causes that these cases record are known.
  std::vector<std::filesystem::path> carry;   // Only the new findings of these are taken.
  std::vector<std::string> shortfalls;        // Reasons from the caller why the campaigns are incomplete.
  std::string command;                        // For the reports.
};

// Merges campaigns into one finding for each cause. It needs no framework. A campaign that is given twice
// counts once, and a file that can't be read is reported as a shortfall. Throws CaseError, in which case
// nothing has been written, unless it was a write that failed.
CampaignSummary merge_campaigns(const MergeOptions& options);

}  // namespace conform
