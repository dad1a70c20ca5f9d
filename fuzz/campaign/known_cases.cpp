#include "fuzz/campaign/known_cases.h"

#include "oracle/origin.h"

namespace conform {

void KnownCases::add(Lead lead) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t clue = 0; clue < lead.clues.size(); ++clue) {
    const Symptom& symptom = lead.clues[clue].symptom;
    const std::string id = group_of(lead.program, lead.judgement, symptom, dialect_);
    ids_.insert(id);
    patterns_.emplace(pattern_of(lead.program, symptom, dialect_), id);
    unreduced_.push_back({leads_.size(), clue});
  }
  leads_.push_back(std::move(lead));
}

// The lock is held throughout: another job that asks meanwhile needs the answer too.
bool KnownCases::has(const std::string& id, const Outline& pattern, Target& target, ReduceOptions options) {
  const std::scoped_lock lock(mutex_);
  options.confirm = false;
  options.enough = [](const Reduction& /*reduction*/) { return true; };
  for (auto next = unreduced_.begin(); next != unreduced_.end() && !ids_.contains(id);) {
    const Lead& lead = leads_[next->lead];
    const Lead::Clue& clue = lead.clues[next->clue];
    if (!clue.outline.contains(pattern)) {
      ++next;
      continue;
    }
    options.symptom = clue.symptom;
    const Reduction origin =
        trace_to_origin(reduce(lead.program, lead.judgement, target, options), target, options);
    ids_.insert(group_of(origin.program, origin.judgement, origin.symptom, dialect_));
    next = unreduced_.erase(next);
  }
  return ids_.contains(id);
}

std::optional<std::string> KnownCases::resembling(const Outline& clue) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [pattern, id] : patterns_) {
    if (clue.contains(pattern)) return id;
  }
  return std::nullopt;
}

}  // namespace conform
