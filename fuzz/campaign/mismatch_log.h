#pragma once

#include <map>
#include <mutex>

#include "fuzz/campaign/state.h"

namespace conform {

// Collects the programs on which the engine and eager mode disagree. It reduces them, groups them by their
// ops and writes them to the campaign's gaps/ folder. It is thread-safe.
class MismatchLog {
 public:
  MismatchLog(const CampaignOptions& options, CampaignState& state, const Folder& folder, TimeLimit limit)
      : options_(options), state_(state), folder_(folder), limit_(limit) {}

  void add(const Case& program, const Judgement& judgement, Target& target);

 private:
  struct Group {
    Files files;
    Words shown;  // A key for each example in the report, so that similar examples are left out.
  };

  Reduction reduced(Reduction reduction, Target& target);

  const CampaignOptions& options_;
  CampaignState& state_;
  const Folder& folder_;
  const TimeLimit limit_;

  std::mutex mutex_;
  // Only groups that this process created. The files of earlier ones are left alone.
  std::map<std::string, Group> groups_;
  std::atomic<double> seconds_ = 0;  // The time spent on reducing, averaged over the jobs.
};

}  // namespace conform
