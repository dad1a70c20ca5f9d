#pragma once

#include <atomic>
#include <map>
#include <string>

#include "fuzz/campaign/state.h"
#include "fuzz/campaign/triage_queue.h"
#include "oracle/causes/diagnosis.h"

namespace conform {

// Takes the divergences of all jobs to their causes. Each is matched to causes on evidence, or else diagnosed
// and filed. Any thread may use it, each with a target of its own.
class Triage {
 public:
  Triage(const CampaignOptions& options, CampaignState& state, const Folder& folder, Steering& steering,
         TimeLimit limit);

  // Puts a divergence in the queue, and in pending/ until it is done with.
  void admit(Case program, Judgement judgement, Provenance provenance, const TargetInfo& target);

  // Works until the queue has nothing for this job, or time is up.
  void work(Target& target);

  // Accounts for what is left, with experiments only until `limit`. No job may be at work.
  void finish(Target& target, TimeLimit limit);

  // Leaves all for the next campaign in the folder.
  void postpone(const TargetInfo& target);

  // Files a case under a name that says nothing of its cause, if a fresh worker repeats it. Says whether that
  // could be told.
  bool file_without_cause(const std::string& id, Reduction whole, double seconds, Target& target);

  // Whether a difference has been left that could fail the campaign, and that no cause or finding accounts
  // for.
  bool has_left_a_difference() const { return has_left_a_difference_; }

  // For a diagnosis that starts now.
  DiagnosisOptions diagnosis_options() const;

 private:
  using Entry = TriageQueue::Entry;
  using Entries = TriageQueue::Entries;

  void match(Entries& entries, Target& target, TimeLimit limit);
  bool take_further(Entry& entry, Target& target);
  bool examine(Entry& entry, Target& target);
  std::string file(Diagnosis diagnosis, int statements, double seconds, Target& target);
  void try_repro(const std::string& id, const Reduction& reduction, Target& target);
  bool file_unreduced(Entry& entry, Target& target);
  void leave(const Entry& entry, bool is_done, const TargetInfo& target);

  const CampaignOptions& options_;
  CampaignState& state_;
  const Folder& folder_;
  Steering& steering_;
  const TimeLimit limit_;
  const JudgeOptions judging_{.strides = options_.strides};

  TriageQueue queue_;
  std::atomic<bool> has_left_a_difference_ = false;
  std::map<Symptom, int> shortest_;  // The statements of the case in unreduced/. The state's lock guards it.
};

}  // namespace conform
