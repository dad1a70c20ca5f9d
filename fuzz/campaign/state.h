#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/resumed_state.h"

namespace conform {

// A campaign's counts and findings. It saves them to the campaign's folder and calls the hooks. It is
// thread-safe.
class CampaignState {
 public:
  // For a resumed campaign, `start` is set back by the time that it has already run.
  CampaignState(const ResumedState& resumed_state, const CampaignHooks& hooks, const Folder& folder,
                Clock::time_point start);

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // Returns use(summary, findings), called under the lock. The summary's own list of findings is empty.
  template <class Use>
  auto with(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(summary_, findings_);
  }

  std::vector<Cause> causes(bool known_only = false);

  // Whether a finding is new, and harmful enough to fail the campaign.
  bool has_failed() { return progress().has_failed; }

  // Registers a known race whose corpus case did not diverge this time. It becomes a known finding once some
  // program shows it.
  void add_unseen_race(Cause cause, std::string issue, std::string about);

  // Adds any new patterns of `cause` to the finding with the same id.
  void add_patterns(const Cause& cause);

  // Moves what the target's meter has counted to the summary.
  void count_costs(Target& target);
  void count_patterns(Target& target);

  // Adds a finding, and returns the id that it is stored under. A new finding is on disk when this returns.
  std::string file(Finding finding);

  // Counts programs that hit the finding `id`, at `seconds` into the campaign.
  void hit(const std::string& id, double seconds, std::int64_t hits = 1);

  // Calls the `finding` hook, unless it has already been called for this finding.
  void announce(const std::string& id);
  void warn(const std::string& message);
  void warn_in_reports(const std::string& message);  // The reports show it too.
  CampaignProgress progress();

  // Writes summary.json. With `reports`, it also writes the reports and the findings that have changed. The
  // folders of removed findings move to retired/.
  void save(bool reports = true);

 private:
  const CampaignHooks& hooks_;
  const Folder& folder_;
  const Clock::time_point start_;

  std::mutex mutex_;
  CampaignSummary summary_;
  FindingStore findings_;
  std::vector<Finding> unseen_races_;  // Findings without a case.
  Words announced_;

  std::mutex saving_;  // A separate lock, so that slow rendering doesn't block the jobs.
  Words saved_;        // The findings that have folders.
};

}  // namespace conform
