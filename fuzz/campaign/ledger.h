#pragma once

#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/opening.h"
#include "fuzz/campaign/saved_lead.h"
#include "oracle/reducer/reducer.h"

namespace conform {

// What a campaign has counted and found, kept in step with its folder. It tells the hooks. Any thread may
// use it.
class Ledger {
 public:
  using Clock = std::chrono::steady_clock;

  // `start` is as long before this process's as the campaign had already run.
  Ledger(const Opening& opening, const CampaignHooks& hooks, TargetInfo target, const Folder& folder,
         Clock::time_point start);

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void count(const Case& program, const Judgement& judgement);

  // The same for the generated program with that number.
  void count_generated(std::int64_t number, const Case& program, const Judgement& judgement,
                       const Exercise& exercise);
  void count_compiles(int compiles);
  void count_reduction(const ReductionSummary& reduction);
  void count_unconfirmed();
  void add_shortfall(const std::string& why);
  void warn(const std::string& message);

  // Whether a case that can lose no statement might, once polished, stand for the finding better.
  bool wants(const std::string& id, const Reduction& cut) const;

  // Whether a case with this symptom would show the finding's harm more plainly. It says so only a few times.
  bool asks_for(const std::string& id, const Symptom& symptom);
  bool has(const std::string& id) const;
  bool has_new_finding() const;
  int finding_count() const;
  std::int64_t hits(const std::string& id) const;

  // Whether the case would stand for its finding better than the one that does, if any.
  bool prefers(const std::string& id, const Reduction& minimal) const;

  // Writes a finding's folder for a confirmed case. The stages for its report are run on `target`. Of a case
  // that was not reduced, the cause has only an id. A finding stays as known or as new as it first was.
  void file(const Cause& cause, const Reduction& reduction, bool known, Target* target);

  // Takes what has been learned of a finding's cause. Its files follow with the next summary.
  void update(const Cause& cause);

  void file_fixed(FixedSummary fixed);

  // Findings from before this process are listed as they were, until each is adopted or let go.
  std::vector<Finding> inherited() const;
  void adopt(const std::string& id, const Cause& cause);
  void forget(const std::string& id);
  void retire_as_fixed(const std::string& id);
  void note_takeover();

  // Passes the hits of an inherited finding, or of one without a cause, on to another, and retires it.
  void supersede(const std::string& id, const std::string& heir);

  bool is_known(const std::string& id) const;

  // Puts a divergence in pending/.
  std::shared_ptr<SavedLead> save_lead(const Case& program);

  // Cases to mutate: those of the corpus, and the new findings. They are numbered as they come.
  void add_parent(const Case& program);
  std::vector<Case> parents(std::size_t from) const;

  // Keeps another minimal case in a finding's folder, if it calls other ops.
  void add_variant(const std::string& id, const Case& program);

  // Counts a program, seen at that time, for a finding. Another job may still be filing that.
  void hit(const std::string& id, double seconds);

  // Counts a divergence that no finding accounts for, and keeps the shortest of each class. One that `waits`
  // is still in pending/.
  void leave_unreduced(const std::string& symptom_class, const Case& program, bool waits = false);

  void file_gap(const std::string& id, const Case& program, const Judgement& judgement);

  void set_reduction_seconds(double seconds);
  CampaignProgress report_progress();
  void write_summary(bool with_reports);
  void close(bool finished);

 private:
  struct Entry {
    Finding finding;
    Bulk bulk;
    int requests = 0;                // For a plainer case.
    bool changed = false;            // Since its files were written.
    std::set<std::string> variants;  // The ops of each minimal case so far.
  };
  struct Hits {
    std::int64_t count = 0;
    double first_seconds = std::numeric_limits<double>::max();
  };
  struct GapGroup {
    GapSummary summary;
    std::string first_case;
    std::string report;
    std::set<std::string> shown;
    bool closed = false;  // Its files are from before the campaign was resumed.
  };

  void count_locked(const Case& program, const Judgement& judgement);
  std::shared_ptr<SavedLead> save_lead_locked(const Case& program);
  Bulk bulk_of(const Reduction& reduction) const;
  void save_variant(const std::string& id, const Case& program) const;
  void retire(const std::string& id);
  void announce(const Finding& finding);
  void update_hits(FindingSummary& finding) const;
  CampaignProgress progress() const;
  void save_summary(bool with_reports = true);

  const CampaignOptions& options_;
  const CampaignHooks& hooks_;
  const TargetInfo target_;
  const Clock::time_point start_;
  const Folder& folder_;

  mutable std::mutex mutex_;
  CampaignSummary summary_;     // Without its findings and gaps.
  std::int64_t generated_ = 0;  // Since the start or the resumption, as is the next.
  std::int64_t generated_compared_ = 0;
  std::map<std::string, Entry> findings_;
  std::map<std::string, Finding> inherited_;  // Not listed while findings_ has the same id.
  std::map<std::string, Hits> hits_;
  std::vector<Case> parents_;
  std::map<std::string, GapGroup> gaps_;
  std::uint64_t next_lead_;               // It starts at random, so that no earlier file has the name.
  std::map<std::string, int> unreduced_;  // The statements of the case that is kept.
};

}  // namespace conform
