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
  std::string command;                        // For the reports.
};

struct MergeResult {
  CampaignSummary summary;
  std::vector<std::string> damage;  // A message for each file that could not be read.
};

// Joins campaigns by cause, with no framework. One that is met twice counts once. Throws CaseError, and
// then has written nothing unless it is writing that failed.
MergeResult merge_campaigns(const MergeOptions& options);

}  // namespace conform
