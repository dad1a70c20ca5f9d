#include "fuzz/campaign/joined_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "fuzz/campaign/known_causes.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

using Group = JoinedFindings::Group;

// Zero for findings of different causes. A name is all that there is to go by for one without a cause.
int likeness(const Finding& a, const Finding& b) {
  if (a.target.name != b.target.name || a.target.dialect != b.target.dialect) return 0;
  if (!a.has_cause() || !b.has_cause())
    return a.summary.id == b.summary.id && a.target.faults == b.target.faults &&
                   a.summary.known == b.summary.known
               ? 1
               : 0;
  if (!same_cause(a.summary.cause, b.summary.cause)) return 0;
  return a.summary.cause.id == b.summary.cause.id ? 2 : 1;
}

void join_into(Group& group, Finding other) {
  FindingSummary joined = group.finding.summary;
  const FindingSummary& theirs = other.summary;
  if (!group.finding.has_cause()) {
    joined.cause = theirs.cause;
  } else if (other.has_cause()) {
    const TrackRecord record = joined.cause.model_record;
    absorb(joined.cause, theirs.cause);
    // Shards start from one record, so adding theirs up would multiply it with each round.
    joined.cause.model_record =
        std::ranges::max(record, theirs.cause.model_record, {}, &TrackRecord::forecasts);
  }
  if (theirs.known && !joined.known) joined.id = joined.cause.id = theirs.id;

  const Bulk bulk = bulk_of(other.program, other.judgement, other.target.dialect);
  const bool known = joined.known || theirs.known;
  const std::int64_t hits = joined.hits + theirs.hits;
  const double first_seen = std::min(joined.first_seen_seconds, theirs.first_seen_seconds);
  const double found = std::min(joined.found_seconds, theirs.found_seconds);
  const std::string issue = joined.issue.empty() ? theirs.issue : joined.issue;
  if (std::pair(bulk, !other.verbatim.empty()) < std::pair(group.bulk, !group.finding.verbatim.empty())) {
    std::swap(group.finding, other);
    group.bulk = bulk;
  }
  group.variants.push_back(std::move(other.program));
  FindingSummary& summary = group.finding.summary;
  summary.id = joined.id;
  group.finding.set_cause(std::move(joined.cause));
  summary.known = known;
  summary.hits = hits;
  summary.first_seen_seconds = first_seen;
  summary.found_seconds = found;
  summary.issue = issue;
}

}  // namespace

void JoinedFindings::add(const std::filesystem::path& root, std::vector<Finding> findings, bool counted) {
  // What one campaign has told apart stays apart: a group takes one of its findings, the likest first.
  std::vector<std::size_t> vacant(groups_.size());
  std::iota(vacant.begin(), vacant.end(), 0);
  std::vector<bool> placed(findings.size());
  for (const int least : {2, 1, 0}) {
    for (std::size_t i = 0; i < findings.size(); ++i) {
      if (placed[i]) continue;
      Finding& finding = findings[i];
      const auto like = std::ranges::find_if(vacant, [&](std::size_t group) {
        return least > 0 && likeness(groups_[group].finding, finding) >= least;
      });
      if (like == vacant.end() && least > 0) continue;
      placed[i] = true;
      const std::filesystem::path folder = root / "findings" / finding.summary.id;
      if (finding.has_cause()) finding.summary.id = finding.summary.cause.id;
      if (like == vacant.end()) {
        const Bulk bulk = bulk_of(finding.program, finding.judgement, finding.target.dialect);
        groups_.push_back({std::move(finding), bulk, {folder}});
        continue;
      }
      if (!counted) finding.summary.hits = 0;
      groups_[*like].folders.push_back(folder);
      join_into(groups_[*like], std::move(finding));
      vacant.erase(like);
    }
  }
}

void JoinedFindings::recognize(const std::filesystem::path& path, const Case& program) {
  for (Group& group : groups_) {
    Finding& finding = group.finding;
    const std::optional<Known> record = record_for(program, finding.target);
    if (finding.summary.known || !record || !record->diverges()) continue;
    const std::optional<Cause> cause = recorded_cause(path, program, finding.target);
    Case bare = program;
    bare.known = finding.program.known;
    bare.notes = finding.program.notes;
    const bool is_its_case =
        pinned_text(bare, finding.target) == pinned_text(finding.program, finding.target) &&
        covers(*record, program, finding.judgement);
    if (!is_its_case && !(cause && finding.has_cause() && same_cause(*cause, finding.summary.cause)))
      continue;
    finding.summary.known = true;
    finding.summary.issue = record->issue;
    if (cause) finding.summary.id = finding.summary.cause.id = cause->id;
  }
}

std::vector<Group> JoinedFindings::take() && {
  std::ranges::stable_sort(groups_, {}, [](const Group& group) { return !group.finding.summary.known; });
  std::set<std::string> ids;
  std::set<std::pair<std::string, std::string>> causes;  // A cause's id need only be unique on its target.
  for (Group& group : groups_) {
    FindingSummary& summary = group.finding.summary;
    const std::string stem = summary.id;
    for (int copy = 2; !causes.emplace(summary.target, summary.id).second; ++copy)
      summary.id = fmt::format("{}-{}", stem, copy);
    summary.cause.id = summary.id;
    while (!ids.insert(summary.id).second) summary.id += "-on-" + id_of_file(summary.target);
  }
  return std::move(groups_);
}

}  // namespace conform
