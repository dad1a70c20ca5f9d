#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "fuzz/campaign/job.h"

namespace conform {

// What a campaign does before it triages its first divergence. It replays the corpus to learn which bugs are
// known, and then rechecks the findings of earlier runs.
class CorpusReplay {
 public:
  CorpusReplay(const ResumedState& resumed_state, const Job::Shared& shared)
      : resumed_state_(resumed_state), shared_(shared) {}

  // Judges corpus cases and compares the results with their records. It is thread-safe.
  void replay(std::span<const std::filesystem::path> paths, Job& job);

  // Call this after the whole corpus has been replayed. It decides whether each earlier finding is known,
  // fixed or still new, and returns the stored cases that have to be judged again.
  std::vector<Recheck> recheck_earlier_findings(Job& job);

  // The number of divergences from earlier runs that are still in pending/.
  std::int64_t still_waiting() const;

  // Whether none of the corpus's `cases` was compared, although some are within the target's scope.
  bool has_compared_none_of(std::size_t cases) const { return !compared_ && cases > outside_scope_; }

 private:
  std::vector<std::optional<Judgement>> judge_quickly(const std::vector<StoredCase>& cases, Job& job) const;
  void take(const StoredCase& stored, const Judgement& judgement, Job& job);
  void keep_known(const std::filesystem::path& path, Case program, Job& job);
  void note_shortfall(const std::string& shortfall);
  void admit(const std::filesystem::path& path, Case program, Judgement judgement, Job& job);
  void file_known(Cause cause, const Case& program, const Judgement& judgement, const TargetInfo& target);
  void note_fixed(FixedSummary fixed, const std::string& why);
  bool is_fixed(const Finding& finding, Job& job) const;

  const ResumedState& resumed_state_;
  const Job::Shared& shared_;
  CampaignState& state_ = shared_.state;
  std::atomic<bool> compared_ = false;
  std::atomic<std::size_t> outside_scope_ = 0;
  Words from_corpus_;  // The ids of the findings that came from the corpus. The state's lock guards it.
};

}  // namespace conform
