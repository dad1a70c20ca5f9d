#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/folder.h"
#include "oracle/causes/cause.h"
#include "oracle/reducer.h"
#include "reports/bug_report.h"
#include "reports/summary.h"

namespace conform {

// What a campaign has counted and found, kept in step with its folder. It tells the hooks. Any thread may
// use it.
class Ledger {
 public:
  using Clock = std::chrono::steady_clock;

  Ledger(const CampaignOptions& options, const CampaignHooks& hooks, TargetInfo target,
         Clock::time_point start);

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void count(const Case& program, const Judgement& judgement);
  void count_compiles(int compiles);
  void count_reduction(const ReductionSummary& reduction);
  void count_unconfirmed();
  void count_unreadable(const std::string& message);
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

  // Cases to mutate: those of the corpus, and the new findings. They are numbered as they come.
  void add_parent(const Case& program);
  std::vector<Case> parents(std::size_t from) const;

  // Keeps another minimal case in a finding's folder, if it calls other ops.
  void add_variant(const std::string& id, const Case& program);

  // Counts a program, seen at that time, for a finding. Another job may still be filing that.
  void hit(const std::string& id, double seconds);

  // Counts a divergence that no finding accounts for, and keeps the shortest of each class.
  void leave_unreduced(const std::string& symptom_class, const Case& program);

  void file_gap(const std::string& id, const Case& program, const Judgement& judgement);

  void set_reduction_seconds(double seconds);
  CampaignProgress report_progress();
  void write_summary();

 private:
  // Less is easier to read.
  struct Bulk {
    bool only_aliasing = false;  // It takes a further write to see the harm.
    std::int64_t elements = 0;   // Of the largest tensor, if that is too large to take in at a glance.
    int statements = 0;
    bool has_setup = false;
    bool in_input = false;  // A wrong output is quicker to see.
    std::size_t inputs = 0;
    auto operator<=>(const Bulk&) const = default;
  };
  struct Finding {
    FindingSummary summary;
    Cause cause;
    Case program;
    Judgement judgement;
    std::vector<StageResult> stages;
    int requests = 0;      // For a plainer case.
    bool changed = false;  // Since its files were written.
    Bulk bulk;
    std::set<std::string> variants;  // The ops of each minimal case so far.
  };
  struct Hits {
    std::int64_t count = 0;
    double first_seconds = 0;
  };
  struct GapGroup {
    GapSummary summary;
    std::string first_case;
    std::string report;
    std::set<std::string> shown;
  };

  std::string case_text(Case program) const;
  Bulk bulk_of(const Reduction& reduction) const;
  void save_variant(const std::string& id, const Case& program) const;
  std::string report_of(const Finding& finding) const;
  void save_summary();

  const CampaignOptions& options_;
  const CampaignHooks& hooks_;
  const TargetInfo target_;
  const Clock::time_point start_;
  const Folder folder_;

  mutable std::mutex mutex_;
  CampaignSummary summary_;  // Without its findings and gaps.
  CampaignProgress progress_;
  std::map<std::string, Finding> findings_;
  std::map<std::string, Hits> hits_;
  std::vector<Case> parents_;
  std::map<std::string, GapGroup> gaps_;
  std::map<std::string, int> unreduced_;  // The statements of the case that is kept.
};

}  // namespace conform
