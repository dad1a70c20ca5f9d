#include "oracle/findings/store.h"

#include <fmt/core.h>

#include <algorithm>

#include "oracle/findings/corpus.h"
#include "oracle/findings/title.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

constexpr std::size_t kLongestTarget = 30;

// A finding without a cause can only be identified by its id.
bool is_same(const Finding& a, const Finding& b) {
  if (a.target.name != b.target.name || a.target.dialect != b.target.dialect) return false;
  if (a.has_cause() && b.has_cause()) return same_cause(a.cause, b.cause);
  return a.cause.id == b.cause.id && a.target.faults == b.target.faults && a.known == b.known;
}

// Without the results of the runs, `title_of` would have to guess which of them shares memory or raises.
void update_title(Finding& finding) {
  if (finding.has_runs() || finding.title.empty() || !about_note(finding.program).empty())
    finding.title = title_of(finding.program, finding.judgement, finding.target.dialect);
}

void join_into(Finding& held, Finding other) {
  const bool renames = other.known && !held.known;
  const std::string id = renames ? "" : held.id;
  const std::string cause_id = renames ? other.cause.id : held.cause.id;
  const bool other_is_simpler =
      is_simpler(other.program, other.judgement, held) ||
      (!held.has_runs() && other.has_runs() && !is_simpler(held.program, held.judgement, other));
  if (held.known == other.known ? other_is_simpler : other.known) std::swap(held, other);
  // The note describes the bug, so it still applies if the case that had it is not the one that is kept.
  if (const std::string about = about_note(other.program);
      !about.empty() && about_note(held.program).empty()) {
    copy_description(other.program, held.program);
    held.title = about;
  }

  if (held.has_cause()) absorb(held.cause, other.cause);
  if (!held.has_cause()) held.cause = other.cause;
  held.id = id;
  held.cause.id = cause_id;
  held.hits += other.hits;
  held.first_seen_seconds = std::min(held.first_seen_seconds, other.first_seen_seconds);
  held.found_seconds = std::min(held.found_seconds, other.found_seconds);
  if (held.issue.empty()) held.issue = other.issue;
  add_variant(held, other.program);
  for (const auto& entry : other.variants) add_variant(held, entry.second);
}

}  // namespace

std::vector<std::string> FindingStore::add(std::vector<Finding> findings, bool hits_are_new) {
  const std::size_t earlier = findings_.size();
  std::vector<std::size_t> places(findings.size(), earlier);
  for (const bool by_id : {true, false}) {
    for (std::size_t i = 0; i < findings.size(); ++i) {
      for (std::size_t held = 0; held < earlier && places[i] == earlier; ++held) {
        if ((!by_id || findings_[held].cause.id == findings[i].cause.id) &&
            is_same(findings_[held], findings[i]) && std::ranges::count(places, held) == 0)
          places[i] = held;
      }
    }
  }
  for (std::size_t i = 0; i < findings.size(); ++i) {
    Finding& finding = findings[i];
    finding.id.clear();
    update_title(finding);
    if (places[i] < earlier) {
      if (!hits_are_new) finding.hits = 0;
      join_into(findings_[places[i]], std::move(finding));
    } else {
      places[i] = findings_.size();
      findings_.push_back(std::move(finding));
    }
    if (findings_[places[i]].id.empty()) give_id(findings_[places[i]]);
  }
  std::vector<std::string> ids;
  ids.reserve(places.size());
  for (const std::size_t place : places) changed_.insert(ids.emplace_back(findings_[place].id));
  return ids;
}

// Gives the finding a free id. A cause's id need only be unique on its target. If a known finding wants the
// id of a new one, the new one is renamed.
void FindingStore::give_id(Finding& finding) {
  const std::string stem = finding.cause.id;
  const auto has_its_id = [&](const Finding& other) {
    return !other.id.empty() && other.cause.id == finding.cause.id &&
           other.target.name == finding.target.name;
  };
  const auto holder = std::ranges::find_if(findings_, has_its_id);
  const bool displaces = holder != findings_.end() && finding.known && !holder->known;
  if (displaces) holder->id.clear();
  for (int copy = 2; std::ranges::any_of(findings_, has_its_id); ++copy)
    finding.cause.id = fmt::format("{}-{}", stem, copy);
  std::string id = finding.cause.id;
  while (find(id) != nullptr) id += "-on-" + id_of(finding.target.name, kLongestTarget);
  changed_.insert(finding.id = id);
  if (displaces) give_id(*holder);
}

void FindingStore::recognize(const std::filesystem::path& path, const Case& program) {
  for (Finding& finding : findings_) {
    const std::optional<Known> record = finding.known ? std::nullopt : record_for(program, finding.target);
    if (!record || !record->diverges()) continue;
    const std::optional<Cause> cause = cause_with_shared_forms(path, program, finding.target);
    Case bare = program;
    bare.known = finding.program.known;
    bare.notes = finding.program.notes;
    const bool is_its_case =
        pinned_text(bare, finding.target) == pinned_text(finding.program, finding.target) &&
        covers(*record, program, finding.judgement);
    if (!is_its_case && !(cause && finding.has_cause() && same_cause(*cause, finding.cause))) continue;
    finding.known = true;
    finding.issue = record->issue;
    copy_description(program, finding.program);
    update_title(finding);
    if (cause) finding.cause.id = cause->id;
    finding.id.clear();
    give_id(finding);
  }
}

const Finding* FindingStore::find(const std::string& id) const {
  const auto found = std::ranges::find(findings_, id, &Finding::id);
  return found == findings_.end() ? nullptr : &*found;
}

void FindingStore::erase(const std::string& id) {
  std::erase_if(findings_, [&](const Finding& finding) { return finding.id == id; });
}

Finding& FindingStore::change(const std::string& id) {
  changed_.insert(id);
  return *std::ranges::find(findings_, id, &Finding::id);
}

}  // namespace conform
