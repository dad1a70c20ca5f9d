#include <fmt/core.h>

#include "engine/support/messages.h"
#include "reports/cause_report.h"
#include "reports/files.h"
#include "reports/markdown.h"
#include "reports/overview.h"

namespace conform {
namespace {

// GitHub limits a step's summary to 1 MiB.
constexpr std::size_t kMostRows = 200;
constexpr std::size_t kMostDetailed = 20;
constexpr std::size_t kMostDetailBytes = 8000;

std::string markdown_table(const std::vector<std::string>& heads,
                           std::vector<std::vector<std::string>> rows) {
  if (rows.empty()) return {};
  const std::size_t left_out = rows.size() - std::min(rows.size(), kMostRows);
  rows.resize(rows.size() - left_out);
  rows.insert(rows.begin(), {heads, std::vector<std::string>(heads.size(), "---")});
  std::string text;
  for (const std::vector<std::string>& row : rows) text += fmt::format("| {} |\n", join(row, " | "));
  return text + (left_out > 0 ? fmt::format("\nAnd {} more: see `index.html`.\n\n", left_out) : "\n");
}

std::string causes_table(const CampaignSummary& summary) {
  std::vector<std::vector<std::string>> rows;
  for (const Finding* finding : sorted_by_priority(summary)) {
    rows.push_back({finding->known ? "known" : "**new**", markdown_text(finding->title),
                    harm_text(finding->symptom()), code_span(finding->id), code_span(finding->target.name),
                    markdown_text(blame_text(finding->cause)), std::to_string(finding->hits),
                    code_span(finding->issue)});
  }
  for (const FixedSummary& fixed : summary.fixed)
    rows.push_back(
        {"fixed", "", "", code_span(fixed.id), code_span(fixed.target), "", "", code_span(fixed.issue)});
  return markdown_table({"status", "what goes wrong", "harm", summary.is_replay ? "case" : "id", "target",
                         "where the bug is", "hits", "upstream report"},
                        std::move(rows));
}

std::string errors_table(const CampaignSummary& summary) {
  std::vector<std::vector<std::string>> rows;
  for (const CaseSummary& other : summary.cases) {
    if (other.verdict == Verdict::Error)
      rows.push_back({code_span(other.path), code_span(excerpt(other.rule, 400))});
  }
  return markdown_table({"case", "error"}, std::move(rows));
}

std::string sources_table(const CampaignSummary& summary) {
  std::vector<std::vector<std::string>> rows;
  for (const SourceSummary& source : summary.sources) {
    rows.push_back({code_span(source.target), code_span(source.version), code_span(source.commit),
                    code_span(source.vector_isa), summary.is_replay ? "" : std::to_string(source.seed),
                    code_span(source.command)});
  }
  return markdown_table({"target", "version", "commit", "vector instructions", "seed", "command"},
                        std::move(rows));
}

}  // namespace

std::string job_summary(const CampaignSummary& summary) {
  std::vector<std::string> counts;
  for (const auto& [name, count] : nonzero_counts(summary))
    counts.push_back(fmt::format("{} {}", count, code_span(name)));
  std::string text =
      fmt::format("## conform-diff on {}: {}\n\n{}{}{}.\n\n", code_span(summary.target), tally_text(summary),
                  effort_text(summary), counts.empty() ? "" : ": ", join(counts));
  if (summary.programs == 0) text += "**No program was tested.**\n\n";
  for (const std::string& alert : alerts_of(summary))
    text += fmt::format("**Warning:** {}\n\n", code_span(excerpt(alert, 400)));
  if (!summary.faults.empty())
    text += fmt::format("Planted faults: {}.\n\n", code_span(join(summary.faults)));
  text += causes_table(summary) + errors_table(summary);
  std::size_t detailed = 0;
  for (const Finding* finding : sorted_by_priority(summary)) {
    if (finding->known || detailed++ == kMostDetailed) break;
    text += fmt::format("### {}\n\n{}", markdown_text(finding->title),
                        fenced("text", printable(description_of(*finding).substr(0, kMostDetailBytes))));
  }
  return text + sources_table(summary);
}

}  // namespace conform
