#pragma once

#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

// A shortfall is a reason why a campaign tested too little to pass. Returns the summary's own shortfalls,
// plus those that follow from the counts of a single campaign. `fails_anyway` says that it has a new finding,
// in which case stopping early is not reported.
std::vector<std::string> shortfalls_of(const CampaignSummary& summary, bool fails_anyway);

}  // namespace conform
