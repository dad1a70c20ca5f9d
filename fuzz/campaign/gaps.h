#pragma once

#include <map>
#include <mutex>

#include "fuzz/campaign/state.h"

namespace conform {

// A campaign's gaps/: programs on which the engine and eager mode disagree, reduced and grouped by their ops.
// Any thread may use it.
class Gaps {
 public:
  Gaps(const Opening& opening, CampaignState& state, const Folder& folder, TimeLimit limit)
      : options_(opening.options), state_(state), folder_(folder), limit_(limit) {}

  void add(const Case& program, const Judgement& judgement, Target& target);

 private:
  struct Group {
    Files files;
    Words shown;  // What tells the examples in its report apart.
  };

  Reduction reduced(Reduction gap, Target& target);

  const CampaignOptions& options_;
  CampaignState& state_;
  const Folder& folder_;
  const TimeLimit limit_;

  std::mutex mutex_;
  std::map<std::string, Group> groups_;  // Not those from before the campaign was resumed, whose files stay.
  std::atomic<double> seconds_ = 0;      // Of each job, on average.
};

}  // namespace conform
