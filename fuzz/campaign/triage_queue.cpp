#include "fuzz/campaign/triage_queue.h"

#include <algorithm>

namespace conform {
namespace {

constexpr std::chrono::milliseconds kLongestWait{200};

TriageQueue::Subject subject_of(const Divergence& divergence) {
  const Symptom symptom = first_symptom(divergence);
  // One bug may corrupt a result in one program, and an argument or a gradient in the next.
  if (is_wrong_result(symptom)) return {Symptom::Wrong, ""};
  return {symptom, divergence.open.empty() ? "" : divergence.open[0].error};
}

}  // namespace

Symptom first_symptom(const Divergence& divergence) {
  const std::vector<Difference> all =
      divergence.open.empty() ? differences_of(divergence.judgement) : divergence.open;
  return all.empty() ? Symptom::Wrong : symptom_of(all[0]);
}

TriageQueue::Work TriageQueue::take(const TimeLimit& limit) {
  std::unique_lock lock(mutex_);
  while (!limit.is_up()) {
    if (Work work = take_now(); !work.entries.empty() || entries_.size() <= backlog_) return work;
    changed_.wait_for(lock, kLongestWait);
  }
  return {};
}

TriageQueue::Work TriageQueue::take_now() {
  Work work;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const auto current = entry++;
    if (std::exchange(current->matched_at, diagnoses_) != diagnoses_)
      work.entries.splice(work.entries.end(), entries_, current);
  }
  if (!work.entries.empty()) return work;

  const auto is_taken = [&](const Entry& entry) {
    return in_diagnosis_.contains(subject_of(entry.divergence));
  };
  const auto next = std::ranges::min_element(entries_, {}, [&](const Entry& entry) {
    const Symptom symptom = first_symptom(entry.divergence);
    return std::tuple(is_taken(entry), mildest_with_same_harm(symptom), turns_[symptom], symptom,
                      statement_count(entry.divergence.program));
  });
  if (next == entries_.end() || is_taken(*next)) return work;
  ++turns_[first_symptom(next->divergence)];
  work.subject = *in_diagnosis_.insert(subject_of(next->divergence)).first;
  work.entries.splice(work.entries.end(), entries_, next);
  return work;
}

void TriageQueue::put_back(Work work) {
  const std::scoped_lock lock(mutex_);
  if (work.subject) {
    in_diagnosis_.erase(*work.subject);
    ++diagnoses_;
  }
  entries_.splice(entries_.end(), work.entries);
  changed_.notify_all();
}

TriageQueue::Entries TriageQueue::take_all() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(entries_, {});
}

}  // namespace conform
