#pragma once

#include <vector>

#include "fuzz/campaign/campaign.h"
#include "oracle/findings/store.h"
#include "oracle/findings/stored_campaign.h"

namespace conform {

// What a campaign starts from, given what its folder holds and what it is to carry over.
struct Opening {
  CampaignOptions options;  // With the seed that holds, and a budget that counts from the very start.
  CampaignSummary summary;  // The counts so far, without findings.
  bool resumed = false;
  bool rechecks_findings = true;  // The framework may have changed since they were found.
  FindingStore findings;
  std::vector<StoredCase> pending;
  std::vector<StoredCase> samples;  // The folder's own corpus/.
  std::vector<StoredCase> carried_pending;
  std::vector<StoredCase> carried_samples;  // To be judged again.
  std::vector<std::string> warnings;
  std::vector<std::string> damage;  // Findings that can't be read. They become the summary's shortfalls.
};

// Throws CaseError if a summary.json can't be read. It writes nothing.
Opening open_campaign(const CampaignOptions& options, const TargetInfo& target);

}  // namespace conform
