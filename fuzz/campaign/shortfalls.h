#pragma once

#include <string>
#include <vector>

#include "oracle/findings/summary.h"

namespace conform {

// The summary's shortfalls, with those that follow from one campaign's counts. That it was stopped before its
// budget is one unless it `fails_anyway`, for a new finding.
std::vector<std::string> shortfalls_of(const CampaignSummary& summary, bool fails_anyway);

}  // namespace conform
