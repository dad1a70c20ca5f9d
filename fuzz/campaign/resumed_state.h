#pragma once

#include <vector>

#include "fuzz/campaign/campaign.h"
#include "oracle/findings/store.h"
#include "oracle/findings/stored_campaign.h"

namespace conform {

// The state that a campaign starts from: what an earlier campaign left in its folder, and what --carry brings
// in. For a new campaign in an empty folder, it is empty.
struct ResumedState {
  // With the seed in use, and a budget that includes the time and programs of the runs being resumed.
  CampaignOptions options;
  CampaignSummary summary;  // The counts so far, without findings.
  bool resumed = false;
  FindingStore findings;
  std::vector<StoredCase> pending;  // Divergences that have not been examined yet.
  std::vector<StoredCase> samples;  // The folder's own corpus/.
  std::vector<StoredCase> carried_pending;
  std::vector<StoredCase> carried_samples;  // From --carry. They are run again.
  std::vector<std::string> warnings;
  std::vector<std::string> damage;  // Errors from findings that can't be read, reported as shortfalls.
};

// Reads that state, and writes nothing. Throws CaseError if a summary.json can't be read.
ResumedState open_campaign(const CampaignOptions& options, const TargetInfo& target);

}  // namespace conform
