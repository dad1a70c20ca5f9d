#include "reports/overview.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/messages.h"
#include "reports/terminal.h"

namespace conform {

std::string tally_text(const CampaignSummary& summary) {
  const auto known = std::ranges::count(summary.findings, true, &Finding::known);
  return fmt::format("{} new, {} known, {} fixed", std::ssize(summary.findings) - known, known,
                     summary.fixed.size());
}

std::string reach_text(const CampaignSummary& summary) {
  if (!summary.reached) return {};
  return fmt::format(" ({}{} reached)", summary.reach_unknown > 0 ? "at least " : "", *summary.reached);
}

std::string effort_text(const CampaignSummary& summary) {
  const bool merged = !summary.is_replay && summary.sources.size() > 1;
  return fmt::format("{} in {}{}{}",
                     counted(summary.programs, summary.is_replay ? "case" : "program") + reach_text(summary),
                     duration_text(summary.seconds),
                     merged ? fmt::format(", summed over {} campaigns", summary.sources.size()) : "",
                     summary.checkpoint.finished ? "" : " (not finished)");
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 60) return fmt::format("{:.{}f} s", seconds, seconds < 1 ? 2 : 1);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string harm_text(Symptom symptom) {
  return symptom == Symptom::Raises ? "compile error" : std::string(harm_of(symptom));
}

std::vector<const Finding*> sorted_by_priority(const CampaignSummary& summary) {
  std::vector<const Finding*> findings;
  for (const Finding& finding : summary.findings) findings.push_back(&finding);
  std::ranges::stable_sort(
      findings, {}, [](const Finding* finding) { return std::pair(finding->known, finding->symptom()); });
  return findings;
}

std::string finding_heading(const Finding& finding, const std::filesystem::path& campaign) {
  return printable(fmt::format("{}\n  {}: diverge: {} ({})\n", finding.title,
                               (campaign / "findings" / finding.id).string(),
                               join(kind_names(finding.judgement)), finding.status()));
}

std::string description_of(const Finding& finding) {
  if (finding.has_runs()) return describe(finding.program, finding.judgement);
  return statement_count(finding.program) == 0 ? "" : describe(finding.program);
}

std::vector<std::string> alerts_of(const CampaignSummary& summary) {
  std::vector<std::string> alerts = summary.shortfalls;
  for (const SourceSummary& source : summary.sources) {
    for (const std::string& warning : source.warnings) {
      const std::string alert = source.target + ": " + warning;
      if (std::ranges::count(alerts, alert) == 0) alerts.push_back(alert);
    }
  }
  if (summary.unreduced > 0) {
    alerts.push_back(fmt::format("time ran out before {} had been examined: see the folder 'unreduced'",
                                 counted(summary.unreduced, "divergence")));
  }
  return alerts;
}

std::vector<std::pair<std::string, std::int64_t>> nonzero_counts(const CampaignSummary& summary) {
  std::vector<std::pair<std::string, std::int64_t>> counts(summary.verdicts.begin(), summary.verdicts.end());
  counts.emplace_back("reference mismatches", summary.reference_mismatches);
  counts.emplace_back("unconfirmed", summary.unconfirmed);
  counts.emplace_back("not reduced", summary.unreduced);
  std::erase_if(counts, [](const auto& count) { return count.second == 0; });
  return counts;
}

}  // namespace conform
