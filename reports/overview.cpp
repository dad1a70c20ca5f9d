#include "reports/overview.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/messages.h"

namespace conform {

std::string tally_text(const CampaignSummary& summary) {
  const auto known = std::ranges::count(summary.findings, true, &FindingSummary::known);
  return fmt::format("{} new, {} known, {} fixed", std::ssize(summary.findings) - known, known,
                     summary.fixed.size());
}

std::string effort_text(const CampaignSummary& summary) {
  const bool merged = !summary.is_replay && summary.sources.size() > 1;
  return fmt::format("{} in {}{}{}", counted(summary.programs, summary.is_replay ? "case" : "program"),
                     duration_text(summary.seconds),
                     merged ? fmt::format(", summed over {} campaigns", summary.sources.size()) : "",
                     summary.checkpoint.finished ? "" : ", and not finished");
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 60) return fmt::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::vector<const FindingSummary*> in_order_of_concern(const CampaignSummary& summary) {
  std::vector<const FindingSummary*> findings;
  for (const FindingSummary& finding : summary.findings) findings.push_back(&finding);
  std::ranges::stable_sort(findings, {}, [](const FindingSummary* finding) {
    return std::pair(finding->known, std::ranges::count(finding->kinds, "legality"));
  });
  return findings;
}

std::vector<std::string> alerts_of(const CampaignSummary& summary) {
  std::vector<std::string> alerts = summary.shortfalls;
  for (const SourceSummary& source : summary.sources) {
    for (const std::string& warning : source.warnings) {
      const std::string alert = source.target + ": " + warning;
      if (std::ranges::count(alerts, alert) == 0) alerts.push_back(alert);
    }
  }
  return alerts;
}

std::vector<std::pair<std::string, std::int64_t>> nonzero_counts(const CampaignSummary& summary) {
  std::vector<std::pair<std::string, std::int64_t>> counts(summary.verdicts.begin(), summary.verdicts.end());
  counts.emplace_back("reference gaps", summary.reference_gaps);
  counts.emplace_back("unconfirmed", summary.unconfirmed);
  counts.emplace_back("not reduced", summary.unreduced);
  std::erase_if(counts, [](const auto& count) { return count.second == 0; });
  return counts;
}

}  // namespace conform
