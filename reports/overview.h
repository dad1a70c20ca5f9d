#pragma once

#include <string>
#include <utility>
#include <vector>

#include "oracle/findings/summary.h"

// What the page and the job summary both say first.
namespace conform {

// "2 new, 3 known, 0 fixed"
std::string tally_text(const CampaignSummary& summary);

// "1200 programs in 1 h 05 min", "33 cases in 4.2 s"
std::string effort_text(const CampaignSummary& summary);

// "4.2 s", "3 min 20 s", "1 h 05 min"
std::string duration_text(double seconds);

// The new before the known, and then by harm: wrong results first.
std::vector<const Finding*> in_order_of_concern(const CampaignSummary& summary);

// For a terminal, two lines: its status and title, and then its folder in the campaign's.
std::string finding_heading(const Finding& finding, const std::filesystem::path& campaign);

// The case and both runs for a terminal; empty if a replay has not kept them.
std::string description_of(const Finding& finding);

// The shortfalls, the targets' warnings, and what was left unexamined.
std::vector<std::string> alerts_of(const CampaignSummary& summary);

// The verdicts that occurred, and the programs that were set aside.
std::vector<std::pair<std::string, std::int64_t>> nonzero_counts(const CampaignSummary& summary);

}  // namespace conform
