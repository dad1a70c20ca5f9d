#pragma once

#include <string>
#include <utility>
#include <vector>

#include "oracle/findings/summary.h"

// Summary phrases that the HTML page, the job summary and the terminal share.
namespace conform {

// "2 new, 3 known, 0 fixed"
std::string tally_text(const CampaignSummary& summary);

// " (40 reached)", or nothing if the campaign doesn't know.
std::string reach_text(const CampaignSummary& summary);

// "1200 programs in 1 h 05 min", "33 cases in 4.2 s"
std::string effort_text(const CampaignSummary& summary);

// "4.2 s", "3 min 20 s", "1 h 05 min"
std::string duration_text(double seconds);

// The harm of a symptom, as people read it. JSON and flags keep the spelling of `harm_of`.
std::string harm_text(Symptom symptom);

// New findings before known ones, and within each group the most severe first.
std::vector<const Finding*> sorted_by_priority(const CampaignSummary& summary);

// Two lines for a terminal: the finding's title, then its folder, kinds and status.
std::string finding_heading(const Finding& finding, const std::filesystem::path& campaign);

// The case and both runs as text. Just the case if the runs were not kept, and empty if neither was.
std::string description_of(const Finding& finding);

// Warnings for the top of a report: why too little was compared, the targets' own warnings, and how many
// divergences were not examined.
std::vector<std::string> alerts_of(const CampaignSummary& summary);

// The count of each verdict, and of reference mismatches and unconfirmed and unreduced divergences, without
// zeros.
std::vector<std::pair<std::string, std::int64_t>> nonzero_counts(const CampaignSummary& summary);

}  // namespace conform
