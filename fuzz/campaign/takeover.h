#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "fuzz/campaign/job.h"

namespace conform {

// What a campaign does before it triages its first divergence: it learns from the corpus what is known, and
// then decides on each finding from before this process.
class Takeover {
 public:
  Takeover(const Opening& opening, const Job::Shared& shared) : opening_(opening), shared_(shared) {}

  // Judges cases of the corpus, whose records may say that they are known, or no longer fit. Any thread may.
  void replay(std::span<const std::filesystem::path> paths, Job& job);

  // Once the whole corpus is replayed, each earlier finding is known, or fixed, or still new. Gives the
  // stored cases that are to be judged again.
  std::vector<Recheck> settle(Job& job);

  // The divergences from before this process that are still in pending/.
  std::int64_t still_waiting() const;

  // Whether none of so many cases was compared, though some are within the target's scope.
  bool has_compared_none_of(std::size_t cases) const { return !compared_ && cases > outside_scope_; }

 private:
  std::vector<std::optional<Judgement>> judge_quickly(const std::vector<StoredCase>& cases, Job& job) const;
  void take(const StoredCase& stored, const Judgement& judgement, Job& job);
  void note_shortfall(const std::string& shortfall);
  void admit(const std::filesystem::path& path, Case program, Judgement judgement, Job& job);
  void file_known(Cause cause, const Case& program, const Judgement& judgement, const TargetInfo& target);
  void note_fixed(FixedSummary fixed, const std::string& why);
  bool is_fixed(const Finding& finding, Job& job) const;

  const Opening& opening_;
  const Job::Shared& shared_;
  CampaignState& state_ = shared_.state;
  std::atomic<bool> compared_ = false;
  std::atomic<std::size_t> outside_scope_ = 0;
  Words from_corpus_;  // The findings that it has given. The state's lock guards them.
};

}  // namespace conform
