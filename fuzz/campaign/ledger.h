#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/folder.h"
#include "oracle/reducer.h"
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
  void count_unconfirmed();
  void count_unreadable(const std::string& message);
  void warn(const std::string& message);

  // Whether a minimal case with these ops would add anything to the finding: its first case, or a variant.
  bool wants(const std::string& id, const std::string& ops) const;
  bool has(const std::string& id) const;
  bool has_new_finding() const;

  // Whether the case would stand for its finding better than the one that does, if any.
  bool prefers(const std::string& id, const Case& program) const;

  // Writes a finding's folder for a confirmed case. The stages for its report are run on `target`.
  void file(const std::string& id, const Reduction& reduction, bool known, Target* target);

  // Keeps another minimal case in a finding's folder, if it calls other ops.
  void add_variant(const std::string& id, const Case& program);

  // Counts a program, seen at that time, for a finding that has been filed.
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
    std::int64_t elements = 0;  // Of the largest tensor, if that is too large to take in at a glance.
    int statements = 0;
    std::size_t inputs = 0;
    auto operator<=>(const Bulk&) const = default;
  };
  struct Finding {
    FindingSummary summary;
    Case program;
    Bulk bulk;
    std::set<std::string> variants;  // The ops of each minimal case so far.
  };
  struct GapGroup {
    GapSummary summary;
    std::string first_case;
    std::string report;
    std::set<std::string> shown;
  };

  std::string case_text(Case program) const;
  Bulk bulk_of(const Case& program) const;
  void save_variant(const std::string& id, const Case& program) const;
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
  std::map<std::string, GapGroup> gaps_;
  std::map<std::string, int> unreduced_;  // The statements of the case that is kept.
};

}  // namespace conform
