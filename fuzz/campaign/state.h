#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/opening.h"

namespace conform {

// What a campaign has counted and found, kept in step with its folder. It tells the hooks. Any thread may use
// it.
class CampaignState {
 public:
  // `start` is as long before this process's as the campaign had already run.
  CampaignState(const Opening& opening, const CampaignHooks& hooks, const Folder& folder,
                Clock::time_point start);

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // Gives use(summary, findings), with no other thread at them. The summary is without its findings.
  template <class Use>
  auto with(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(summary_, findings_);
  }

  std::vector<Cause> causes(bool known_only = false);

  // Whether a finding is new, and harmful enough to fail the campaign.
  bool has_failed() { return progress().has_failed; }

  // A known race whose case has not diverged this time. It becomes a known finding once a program shows it.
  void add_unseen_race(Cause cause, std::string issue);

  // Gives the finding of that cause the patterns that it lacks.
  void add_patterns(const Cause& cause);

  // Moves what the target's meter has counted to the summary.
  void count_costs(Target& target);

  // Adds a case as a finding, and gives the id that it ends up under. A new one is on disk on return.
  std::string file(Finding finding);

  // Counts a program that was seen at that time.
  void hit(const std::string& id, double seconds, std::int64_t hits = 1);

  // Tells the hooks of a finding, if they have not heard of it.
  void announce(const std::string& id);
  void warn(const std::string& message);
  CampaignProgress progress();

  // Writes summary.json; and with `reports`, those and the findings that have changed. Findings that are gone
  // move to retired/.
  void save(bool reports = true);

 private:
  const CampaignHooks& hooks_;
  const Folder& folder_;
  const Clock::time_point start_;

  std::mutex mutex_;
  CampaignSummary summary_;
  FindingStore findings_;
  std::vector<Finding> unseen_races_;  // They have only a cause and an issue.
  Words announced_;

  std::mutex saving_;  // Rendering takes long, and holds up no job.
  Words saved_;        // The findings that have folders.
};

}  // namespace conform
