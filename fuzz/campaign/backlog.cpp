#include "fuzz/campaign/backlog.h"

#include <algorithm>

namespace conform {
namespace {

constexpr std::size_t kCapacity = 96;

// A finding's pattern can miss the clues that lead to it, as the reducer swaps ops. After this many such
// clues in a row, their like counts as a repeat.
constexpr int kPatience = 3;

// A clue that has a finding's pattern and a further role may be another bug, until this many such clues have
// come to that finding. Or a bug of plain assignment would swallow every stale view.
constexpr int kToClearARole = 2;

// Wrong results get this many compiles for each that another symptom gets.
constexpr int kTurnsOfOthers = 2;

std::string family_of(const Outline& clue) { return clue.symptom.substr(0, clue.symptom.find('-')); }

// A wrong result with no error is what harms users most.
bool is_silent(const Outline& clue) { return clue.symptom == "wrong"; }

int count_of(const std::map<std::string, int>& counts, const std::string& key) {
  const auto found = counts.find(key);
  return found == counts.end() ? 0 : found->second;
}

// Whether a clue that contains the pattern has no role that could make it another bug.
bool accounts_for(const Outline& pattern, const std::map<std::string, int>& seen_roles, const Outline& clue) {
  if (!is_silent(clue) || !pattern.ops.empty()) return true;
  return std::ranges::all_of(clue.roles, [&](const std::string& role) {
    return role == "pure" || std::ranges::binary_search(pattern.roles, role) ||
           count_of(seen_roles, role) >= kToClearARole;
  });
}

}  // namespace

std::optional<Backlog::Choice> Backlog::add(Lead lead) {
  rank(entries_.emplace_back(Entry{{std::move(lead)}}));
  if (entries_.size() <= kCapacity) return std::nullopt;
  const auto family = [](const Entry& entry) {
    return family_of(entry.choice.lead.clues[entry.choice.clue].outline);
  };
  std::map<std::string, int> crowds;
  for (const Entry& entry : entries_) ++crowds[family(entry)];
  return remove(std::ranges::max_element(entries_, {}, [&](const Entry& entry) {
    return std::tuple(entry.rank.repeat, crowds[family(entry)], entry.rank);
  }));
}

std::optional<Backlog::Choice> Backlog::take(bool repeats_too) {
  const auto best = std::ranges::min_element(entries_, {}, &Entry::rank);
  if (best == entries_.end() || (best->rank.repeat && !repeats_too)) return std::nullopt;
  return remove(best);
}

void Backlog::learn_pattern(const Outline& pattern, const std::string& finding) {
  trust_.try_emplace(finding);
  if (patterns_.emplace(pattern, finding).second) rank_all();
}

void Backlog::learn_outcome(const Outline& clue, const std::string& finding, bool was_new, int compiles) {
  History& history = history_[{clue.symptom, clue.roles}];
  history.fruitless = was_new ? 0 : history.fruitless + 1;
  if (!finding.empty()) history.finding = finding;
  Trust& trust = trust_[finding];
  trust.found_again += was_new ? 0 : 1;
  for (const std::string& role : clue.roles) ++trust.roles[role];
  pass_turn(clue, was_new ? (compiles + 1) / 2 : compiles);  // A symptom that bears fruit gets more.
}

void Backlog::pass_turn(const Outline& clue, int compiles) {
  turns_[family_of(clue)] += compiles * (is_silent(clue) ? 1 : kTurnsOfOthers);
  rank_all();
}

Backlog::Rank Backlog::rank(const Outline& clue, std::string& repeats) const {
  bool explained = false;
  int found_again = -1;
  for (const auto& [pattern, finding] : patterns_) {
    if (!clue.contains(pattern)) continue;
    const Trust& trust = trust_.at(finding);
    const bool explains = accounts_for(pattern, trust.roles, clue);
    if (std::pair(explains, trust.found_again) <= std::pair(explained, found_again)) continue;
    explained = explains;
    found_again = trust.found_again;
    repeats = finding;
  }
  const auto history = history_.find({clue.symptom, clue.roles});
  const int fruitless = history == history_.end() ? 0 : history->second.fruitless;
  const bool repeat = explained || fruitless >= kPatience;
  if (repeat && repeats.empty()) repeats = history->second.finding;
  return {repeat, repeat ? 0 : count_of(turns_, family_of(clue)), found_again + 1 + fruitless,
          clue.statements};
}

void Backlog::rank(Entry& entry) const {
  const std::vector<Lead::Clue>& clues = entry.choice.lead.clues;
  for (std::size_t i = 0; i < clues.size(); ++i) {
    std::string repeats;
    Rank candidate = rank(clues[i].outline, repeats);
    candidate.repeat = candidate.repeat || entry.choice.lead.purpose == Lead::Purpose::Audit;
    // A lead is reduced once, and a novel wrong result is worth more than the aliasing that comes with it.
    const bool outweighed = !entry.rank.repeat && clues[i].symptom.kind >= Kind::Alias &&
                            clues[entry.choice.clue].symptom.kind < Kind::Alias;
    if (i > 0 && (outweighed || candidate >= entry.rank)) continue;
    entry.rank = candidate;
    entry.choice.clue = i;
    entry.choice.repeats = std::move(repeats);
  }
}

void Backlog::rank_all() {
  for (Entry& entry : entries_) rank(entry);
}

Backlog::Choice Backlog::remove(std::vector<Entry>::iterator entry) {
  Choice choice = std::move(entry->choice);
  if (entry + 1 != entries_.end()) *entry = std::move(entries_.back());
  entries_.pop_back();
  return choice;
}

}  // namespace conform
