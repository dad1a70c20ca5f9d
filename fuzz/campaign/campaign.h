#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/targets/target.h"
#include "fuzz/campaign/ideas.h"
#include "fuzz/generator/generator.h"
#include "oracle/findings/summary.h"

namespace conform {

struct CampaignOptions {
  TargetOptions target;
  GeneratorOptions generator;  // Its dialect and scope are replaced by the target's.
  std::filesystem::path out;

  // The campaign ends at whichever comes first; with neither, when it is stopped.
  std::optional<std::chrono::duration<double>> time;  // Start-up and reduction included.
  std::optional<std::int64_t> programs;               // Generated ones; the corpus comes on top.

  std::uint64_t seed = 0;
  int jobs = 1;                               // A thread and a target each.
  std::vector<std::filesystem::path> corpus;  // Case files, or folders of them, to replay first.
  bool ignore_known = false;
  Symptom fail_on = Symptom::Raises;  // The mildest symptom with which a new finding fails the campaign.
  bool reduce = true;
  bool eager_only = false;  // Judge only the engine against the target's eager mode.
  bool strides = false;
  Words without;  // Names of ideas and of constructs.

  std::vector<std::filesystem::path> carry;  // Other campaigns' folders, whose new findings it starts with.
  bool vary_options = false;
  bool any_seed = false;  // A campaign that is resumed keeps its own.
  std::string command;    // For the reports.

  bool uses(Idea idea) const { return !without.contains(kIdeaNames[static_cast<std::size_t>(idea)]); }
};

struct CampaignProgress {
  double seconds = 0;
  std::int64_t programs = 0;               // Judged by the target.
  std::array<std::int64_t, 7> verdicts{};  // By Verdict.
  std::int64_t reference_gaps = 0;
  int findings = 0;  // Known ones included.
  int new_findings = 0;
  bool has_failed = false;  // One of those is as harmful as CampaignOptions::fail_on.
  std::int64_t unreduced = 0;
  int fixed = 0;  // Cases of the corpus that are recorded as diverging, and agree.
  std::vector<std::string> shortfalls;
};

// Any may be empty. Calls come from several threads, but never two at once.
struct CampaignHooks {
  std::function<void(const CampaignProgress&)> progress;  // About five times a second.
  std::function<void(const Finding&)> finding;            // Once for each, when its folder is written.
  std::function<void(const std::string&)> warning;

  // Set it, from a signal handler if need be, and the campaign writes its reports and returns as soon
  // as the programs under way are done.
  const std::atomic<bool>* stop = nullptr;

  // In place of start_target, for a target that is not in the table.
  std::function<std::unique_ptr<Target>(const TargetOptions&)> start;

  // First of all, with the seed that holds and, if the campaign is resumed, what it has done so far.
  std::function<void(const CampaignSummary&, bool resumed)> opened;
};

// Generates programs, judges them, and keeps a reduced case for each cause in `out`. If that holds an
// unfinished campaign with the same settings, it goes on with it. Gives the final counts. Throws
// CaseError, and what start_target and Generator throw.
CampaignProgress run_campaign(const CampaignOptions& options, const CampaignHooks& hooks = {});

}  // namespace conform
