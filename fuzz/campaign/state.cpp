#include "fuzz/campaign/state.h"

#include <algorithm>

#include "reports/overview.h"

namespace conform {

CampaignState::CampaignState(const ResumedState& resumed_state, const CampaignHooks& hooks,
                             const Folder& folder, Clock::time_point start)
    : hooks_(hooks),
      folder_(folder),
      start_(start),
      summary_(resumed_state.summary),
      findings_(resumed_state.findings) {
  save();
}

std::vector<Cause> CampaignState::causes(bool known_only) {
  const std::scoped_lock lock(mutex_);
  std::vector<Cause> causes;
  for (const Finding& finding : findings_.all()) {
    if (finding.has_cause() && (finding.known || !known_only)) causes.push_back(finding.cause);
  }
  for (const Finding& race : unseen_races_) causes.push_back(race.cause);
  return causes;
}

void CampaignState::add_unseen_race(Cause cause, std::string issue, std::string about) {
  const std::scoped_lock lock(mutex_);
  unseen_races_.push_back(
      {.cause = std::move(cause), .known = true, .title = std::move(about), .issue = std::move(issue)});
}

void CampaignState::add_patterns(const Cause& cause) {
  const std::scoped_lock lock(mutex_);
  if (findings_.find(cause.id) != nullptr) absorb(findings_.change(cause.id).cause, cause);
}

void CampaignState::count_costs(Target& target) {
  const std::scoped_lock lock(mutex_);
  add_costs(summary_.steps, target.meter().take());
}

void CampaignState::count_patterns(Target& target) {
  const PatternCoverage part{target.info().registered_patterns, target.info().enabled_patterns,
                             target.take_fired_patterns()};
  const std::scoped_lock lock(mutex_);
  add_pattern_coverage(summary_.patterns, part);
}

std::string CampaignState::file(Finding finding) {
  bool known = false;
  finding.found_seconds = seconds();
  finding.program = with_answers(std::move(finding.program), finding.target.dialect);
  std::string id = with([&](const CampaignSummary& summary, FindingStore& findings) {
    const auto race = std::ranges::find_if(
        unseen_races_, [&](const Finding& unseen) { return same_cause(unseen.cause, finding.cause); });
    if (race != unseen_races_.end()) {
      finding.known = true;
      finding.issue = race->issue;
      set_about_note(finding.program, race->title);
      finding.cause.id = race->cause.id;
      unseen_races_.erase(race);
    }
    known = finding.known;
    finding.origin = summary.sources[0];
    return findings.add({std::move(finding)})[0];
  });
  // A known finding is already in the corpus, so it can wait for the next periodic save.
  if (!known) save();
  announce(id);
  return id;
}

void CampaignState::hit(const std::string& id, double seconds, std::int64_t hits) {
  const std::scoped_lock lock(mutex_);
  if (findings_.find(id) == nullptr) return;
  Finding& finding = findings_.change(id);
  finding.hits += hits;
  finding.first_seen_seconds = std::min(finding.first_seen_seconds, seconds);
}

void CampaignState::announce(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const Finding* finding = findings_.find(id);
  if (finding != nullptr && announced_.insert(id).second && hooks_.finding) hooks_.finding(*finding);
}

void CampaignState::warn(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (hooks_.warning) hooks_.warning(message);
}

void CampaignState::warn_in_reports(const std::string& message) {
  warn(message);
  const std::scoped_lock lock(mutex_);
  summary_.sources[0].warnings.push_back(message);
}

CampaignProgress CampaignState::progress() {
  const std::scoped_lock lock(mutex_);
  CampaignProgress progress{
      .seconds = seconds(),
      .programs = summary_.programs,
      .reference_mismatches = summary_.reference_mismatches,
      .findings = static_cast<int>(findings_.all().size()),
      .new_findings = static_cast<int>(std::ranges::count(findings_.all(), false, &Finding::known)),
      .has_failed = std::ranges::any_of(findings_.all(),
                                        [&](const Finding& found) { return summary_.is_failed_by(found); }),
      .unreduced = summary_.unreduced,
      .fixed = static_cast<int>(summary_.fixed.size()),
      .shortfalls = summary_.shortfalls,
      .reach = reach_text(summary_)};
  for (std::size_t i = 0; i < progress.verdicts.size(); ++i) {
    const auto count = summary_.verdicts.find(std::string(to_string(static_cast<Verdict>(i))));
    if (count != summary_.verdicts.end()) progress.verdicts[i] = count->second;
  }
  return progress;
}

void CampaignState::save(bool reports) {
  const std::scoped_lock saving(saving_);
  Words changed;
  Words gone = saved_;
  CampaignSummary summary = with([&](CampaignSummary& current, FindingStore& findings) {
    for (const Finding& finding : findings.all()) {
      // The summary may only list findings that are on disk.
      if (gone.erase(finding.id) == 0) reports = true;
    }
    current.retired[current.target].insert(gone.begin(), gone.end());
    if (reports) changed = findings.take_changed();
    CampaignSummary copy = current;
    copy.findings = findings.all();
    return copy;
  });
  summary.seconds = summary.sources[0].seconds = seconds();
  summary.sources[0].programs = summary.programs;
  for (Finding& finding : summary.findings) {
    finding.hits = std::max<std::int64_t>(finding.hits, 1);  // Its own case counts as a hit.
    if (!saved_.contains(finding.id)) changed.insert(finding.id);
  }
  std::ranges::stable_sort(summary.findings, {}, &Finding::first_seen_seconds);
  std::ranges::stable_sort(summary.mismatches, std::greater<>(), &MismatchSummary::hits);

  folder_.write(summary.findings, changed);
  saved_.insert(changed.begin(), changed.end());
  reports ? folder_.write(summary) : folder_.write("summary.json", summary_json(summary));
  for (const std::string& id : gone) {
    folder_.retire(id);
    saved_.erase(id);
  }
}

}  // namespace conform
