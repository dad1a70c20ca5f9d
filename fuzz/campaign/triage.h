#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <string>

#include "fuzz/campaign/state.h"
#include "oracle/causes/attribution.h"
#include "oracle/causes/diagnosis.h"

namespace conform {

// Where a program that is judged again comes from.
struct Provenance {
  std::filesystem::path pending;  // Its file in the campaign's pending/.
  std::string finding;            // The finding without a cause that it is the case of.
};

// One job's queue of divergences. Each is credited to causes on evidence, or else diagnosed and filed.
class Triage {
 public:
  Triage(const CampaignOptions& options, CampaignState& state, const Folder& folder, Target& target,
         TimeLimit limit);

  // Puts a divergence in the queue, and in pending/ until it is done with.
  void admit(Case program, Judgement judgement, Provenance provenance = {});

  // Empties the queue, if time allows.
  void work();

  // Accounts for what is left, with experiments only until `limit`.
  void finish(TimeLimit limit);

  // Files a case under a name that says nothing of its cause, if a fresh worker repeats it. Says whether that
  // could be told.
  bool file_without_cause(const std::string& id, Reduction whole, double seconds);

  // Whether a difference has been left that no cause accounts for and no finding shows.
  bool has_left_a_difference() const { return has_left_a_difference_; }

  // For a diagnosis that starts now.
  DiagnosisOptions diagnosis_options() const;

 private:
  struct Entry {
    Divergence divergence;
    Provenance provenance;
    double seconds = 0;  // When it was seen.
  };
  using Queue = std::list<Entry>;

  void attribute_all(TimeLimit limit);
  bool examine(Entry& entry);
  std::string file(Diagnosis diagnosis, int statements, double seconds);
  bool file_unreduced(Entry& entry);
  void leave(Queue::iterator entry, bool is_done);

  const CampaignOptions& options_;
  CampaignState& state_;
  const Folder& folder_;
  Target& target_;
  const TimeLimit limit_;
  const JudgeOptions judging_{.strides = options_.strides};

  Queue queue_;
  bool has_left_a_difference_ = false;
  std::map<Symptom, int> turns_;  // The diagnoses that each has had, so that a flood of one starves no other.
  std::map<Symptom, int> shortest_;  // The statements of the case in unreduced/.
};

}  // namespace conform
