#pragma once

#include <condition_variable>
#include <filesystem>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "fuzz/campaign/steering.h"
#include "oracle/causes/attribution.h"
#include "oracle/reducer/reducer.h"

namespace conform {

// Where a program comes from.
struct Provenance {
  std::filesystem::path pending;    // Its file in the campaign's pending/.
  std::string finding;              // The finding without a cause that it is the case of.
  std::vector<PatternId> patterns;  // Those of known causes that it had when it was generated.
};

Symptom first_symptom(const Divergence& divergence);

// The divergences of all jobs. A job takes entries out, works on them, and puts back those that aren't done.
// Any thread may use it.
class TriageQueue {
 public:
  struct Entry {
    Divergence divergence;
    Provenance provenance;
    double seconds = 0;   // When it was seen.
    int matched_at = -1;  // The number of diagnoses that had ended when it was last matched to the causes.
  };
  using Entries = std::list<Entry>;

  // What two divergences share if they may be of one bug: an error's gist, or else the symptom.
  using Subject = std::pair<Symptom, std::string>;

  struct Work {
    Entries entries;
    std::optional<Subject>
        subject;  // If set, there is one entry, to diagnose. Otherwise they are to be matched.
  };

  // With more than `backlog` entries, a job waits for work instead of generating more.
  explicit TriageQueue(std::size_t backlog) : backlog_(backlog) {}

  // Matching comes first, and then the most harmful divergence whose subject no job is diagnosing. It gives
  // no entries if there is no such work.
  Work take(const TimeLimit& limit);

  // New entries come this way too.
  void put_back(Work work);

  Entries take_all();

 private:
  Work take_now();

  const std::size_t backlog_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Entries entries_;
  std::set<Subject> in_diagnosis_;
  int diagnoses_ = 0;
  std::map<Symptom, int>
      turns_;  // The diagnoses of each, so that a flood of one starves no other of its harm.
};

}  // namespace conform
