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
  std::string finding;              // The id of the undiagnosed finding that it is the case of, if any.
  std::vector<PatternId> patterns;  // The patterns of known causes that it contained when it was generated.
};

// The symptom of the first open difference, or of the first difference if none is open.
Symptom first_symptom(const Divergence& divergence);

// The divergences of all jobs. A job takes entries out, works on them, and puts back those that aren't done.
// It is thread-safe.
class TriageQueue {
 public:
  struct Entry {
    Divergence divergence;
    Provenance provenance;
    double seconds = 0;   // When it was seen.
    int matched_at = -1;  // The number of diagnoses that had ended when it was last matched to the causes.
  };
  using Entries = std::list<Entry>;

  // Divergences with the same subject may be the same bug, so only one of them is diagnosed at a time. The
  // subject is the symptom and the gist of the error, if there is one.
  using Subject = std::pair<Symptom, std::string>;

  struct Work {
    Entries entries;
    // If set, there is one entry, which is to be diagnosed. Otherwise the entries are to be matched to
    // causes.
    std::optional<Subject> subject;
  };

  // With more than `backlog` entries, a job waits for work instead of generating more.
  explicit TriageQueue(std::size_t backlog) : backlog_(backlog) {}

  // Returns all entries that haven't been matched to the latest causes. If there are none, returns the most
  // harmful divergence whose subject no job is diagnosing. The result has no entries if there is no such
  // work.
  Work take(const TimeLimit& limit);

  // Also used to add new entries.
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
  // How often each symptom has been diagnosed, so that a frequent one doesn't starve others of the same harm.
  std::map<Symptom, int> turns_;
};

}  // namespace conform
