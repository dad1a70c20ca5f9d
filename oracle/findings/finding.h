#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fuzz/campaign/folder.h"
#include "reports/bug_report.h"

namespace conform {

inline constexpr std::size_t kMostVariants = 8;  // Of one finding.

// A finding with all that its files are written from, so that they can be written again with no framework.
struct Finding {
  FindingSummary summary;  // Its cause has no showings if the case was not reduced.
  Case program;
  Judgement judgement;
  std::vector<StageResult> stages;
  TargetInfo target;
  SourceSummary origin;  // The campaign that found the case. Only its id, command and seed count.

  // A folder without record.jsonl has no runs to write from, so its files are kept as they are.
  Folder::Files verbatim;

  bool has_cause() const { return !summary.cause.showings.empty(); }

  // Reports describe a cause's first showing, so the one that this case has is put first.
  void set_cause(Cause cause);
};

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
Bulk bulk_of(const Case& program, const Judgement& judgement, Dialect dialect);

// The case file, with what `conform-diff case.json` needs to replay it.
std::string pinned_text(Case program, const TargetInfo& target);

// Whether the case's keys name that target, with those planted faults.
bool is_pinned_to(const Case& program, const TargetInfo& target);

// case.json, report.md, repro.py and record.jsonl.
Folder::Files files_of(const Finding& finding);
std::string report_of(const Finding& finding);

// A campaign's folder as it was left, by any release.
struct StoredCampaign {
  CampaignSummary summary;
  std::vector<Finding> findings;    // With those that it was killed before listing.
  std::vector<std::string> damage;  // A message for each finding that can't be read.
};

// Throws CampaignError if there is no summary.json, or it can't be read.
StoredCampaign read_campaign(const std::filesystem::path& root);

}  // namespace conform
