#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

struct MergeOptions {
  std::vector<std::filesystem::path> campaigns;
  std::filesystem::path out;                  // If it holds a campaign, that is joined too.
  std::vector<std::filesystem::path> corpus;  // The causes that these cases record are known.
  std::vector<std::filesystem::path> carry;   // Of these, only the new findings.
  std::vector<std::string> shortfalls;        // What the campaigns lack, as far as the caller knows.
  std::string command;                        // For the reports.
};

// Joins campaigns by cause, with no framework. One that is met twice counts once, and a file that can't be
// read is a shortfall. Throws CaseError, and then has written nothing unless it is writing that failed.
CampaignSummary merge_campaigns(const MergeOptions& options);

}  // namespace conform
