#include "reports/replay_report.h"

#include <algorithm>

#include "oracle/findings/title.h"

namespace conform {
namespace {

// This many new divergences, and as many known ones, are shown in full. The rest are only listed.
constexpr int kMostShown = 100;

}  // namespace

ReplayReport::ReplayReport(std::string command)
    : summary_{.command = std::move(command), .date = date_of_now(), .is_replay = true} {}

void ReplayReport::add(const std::string& path, const TargetInfo& target, const Case& program,
                       const Judgement& judgement, std::optional<Status> status) {
  const std::string verdict(to_string(judgement.verdict));
  ++summary_.verdicts[verdict];
  if (judgement.mismatch != ReferenceMismatch::None) ++summary_.reference_mismatches;
  summary_.faults.insert(target.faults.begin(), target.faults.end());
  if (judgement.verdict != Verdict::Error) {
    std::vector<SourceSummary>& sources = summary_.sources;
    if (std::ranges::count(sources, target.name, &SourceSummary::target) == 0)
      sources.push_back(source_of(target, summary_.command));
    ++std::ranges::find(sources, target.name, &SourceSummary::target)->programs;
    ++summary_.programs;
  }
  if (!status) return summary_.cases.push_back({path, target.name, judgement.verdict, judgement.rule});

  const std::string issue = record_for(program, target).value_or(Known()).issue;
  if (status == Status::Fixed) return summary_.fixed.push_back({path, path, issue, target.name});
  Finding& finding = summary_.findings.emplace_back();
  finding.id = path;
  finding.known = status == Status::Known;
  finding.title = title_of(program, judgement, target.dialect);
  finding.issue = issue;
  finding.hits = 1;
  finding.target = target;
  finding.judgement = judgement;
  if (++shown_[*status] <= kMostShown) {
    finding.program = program;
  } else {
    finding.judgement.reference = {};
    finding.judgement.execution = {};
  }
}

const CampaignSummary& ReplayReport::finish() {
  summary_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  // Parallel jobs add their results in any order.
  std::ranges::stable_sort(summary_.findings, {}, &Finding::id);
  std::ranges::stable_sort(summary_.cases, {}, &CaseSummary::path);
  std::ranges::stable_sort(summary_.fixed, {}, &FixedSummary::path);
  name_sources(summary_);
  return summary_;
}

}  // namespace conform
