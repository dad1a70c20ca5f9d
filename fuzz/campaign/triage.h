#pragma once

#include <atomic>
#include <map>
#include <string>

#include "fuzz/campaign/state.h"
#include "fuzz/campaign/triage_queue.h"
#include "oracle/causes/diagnosis.h"

namespace conform {

// Finds the causes of the divergences of all jobs. Each divergence is matched to a known cause, or else
// diagnosed and filed as a finding. It is thread-safe, as long as each thread passes its own target.
class Triage {
 public:
  Triage(const CampaignOptions& options, CampaignState& state, const Folder& folder, Steering& steering,
         TimeLimit limit);

  // Adds a divergence to the queue, and saves it in pending/ until it has been handled.
  void admit(Case program, Judgement judgement, Provenance provenance, const TargetInfo& target);

  // Works until the queue has nothing for this job, or time is up.
  void work(Target& target);

  // Handles the divergences that are left at the end, running experiments only until `limit`. No job may be
  // running.
  void finish(Target& target, TimeLimit limit);

  // Leaves all divergences in pending/, for the next campaign in the same folder.
  void postpone(const TargetInfo& target);

  // Files a case under `id` without diagnosing it, if a fresh worker reproduces it. Returns false if that run
  // was inconclusive.
  bool file_without_cause(const std::string& id, Reduction whole, double seconds, Target& target);

  // Whether a difference was left unexamined that is harmful enough to fail the campaign, and that matches no
  // cause or finding.
  bool has_unexamined_difference() const { return has_unexamined_difference_; }

  // The options for a diagnosis that starts at this moment.
  DiagnosisOptions diagnosis_options() const;

 private:
  using Entry = TriageQueue::Entry;
  using Entries = TriageQueue::Entries;

  void match(Entries& entries, Target& target, TimeLimit limit);
  bool process(Entry& entry, Target& target);
  bool examine(Entry& entry, Target& target);
  std::string file(Diagnosis diagnosis, int statements, double seconds, Target& target);
  void try_repro(const std::string& id, const Reduction& reduction, Target& target);
  bool file_unreduced(Entry& entry, Target& target);
  void release(const Entry& entry, bool is_done, const TargetInfo& target);

  const CampaignOptions& options_;
  CampaignState& state_;
  const Folder& folder_;
  Steering& steering_;
  const TimeLimit limit_;
  const JudgeOptions judging_{.strides = options_.strides};

  TriageQueue queue_;
  std::atomic<bool> has_unexamined_difference_ = false;
  // The number of statements of each case in unreduced/. The state's lock guards it.
  std::map<Symptom, int> shortest_;
};

}  // namespace conform
