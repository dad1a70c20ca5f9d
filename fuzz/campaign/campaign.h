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
#include "fuzz/campaign/feature_switches.h"
#include "fuzz/generator/generator.h"
#include "oracle/findings/stored_campaign.h"

namespace conform {

struct CampaignOptions {
  TargetOptions target;
  GeneratorOptions generator;  // Its dialect and scope are replaced by the target's.
  std::filesystem::path out;

  // The campaign ends at whichever limit it reaches first. With neither, it runs until it is stopped.
  std::optional<std::chrono::duration<double>> time;  // Start-up and reduction included.
  std::optional<std::int64_t> programs;               // Counts generated programs only, and not the corpus.

  std::uint64_t seed = 0;
  int jobs = 1;                               // Each job has its own thread and target.
  std::vector<std::filesystem::path> corpus;  // Case files, or folders of them, to replay first.
  bool ignore_known = false;
  Symptom fail_on = Symptom::Raises;  // The mildest symptom with which a new finding fails the campaign.
  bool reduce = true;
  bool eager_only = false;  // Compile nothing, and only compare the engine with the target's eager mode.
  bool strides = false;
  Words without;  // The names of the feature switches and constructs to turn off.

  // Folders of other campaigns, whose new findings this one starts with.
  std::vector<std::filesystem::path> carry;
  bool vary_options = false;
  bool any_seed = false;  // The user gave no seed, so a resumed campaign keeps the one that it had.
  std::string command;    // For the reports.

  // If there are any, every program is one of these seeds or a mutant of one. A path only names its seed.
  std::vector<StoredCase> around;

  bool uses(FeatureSwitch feature) const {
    return !without.contains(kFeatureSwitchNames[static_cast<std::size_t>(feature)]);
  }
  bool uses(Construct construct) const { return !without.contains(std::string(to_string(construct))); }
};

struct CampaignProgress {
  double seconds = 0;
  std::int64_t programs = 0;               // Judged by the target.
  std::array<std::int64_t, 7> verdicts{};  // By Verdict.
  std::int64_t reference_mismatches = 0;
  int findings = 0;  // Known ones included.
  int new_findings = 0;
  bool has_failed = false;  // A new finding is at least as harmful as CampaignOptions::fail_on.
  std::int64_t unreduced = 0;
  int fixed = 0;  // Corpus cases that are recorded as diverging, but agree.
  std::vector<std::string> shortfalls;
  std::string reach;  // See `reach_text`.
};

// Any hook may be empty. They are called from several threads, but never two at once.
struct CampaignHooks {
  std::function<void(const CampaignProgress&)> progress;  // About five times a second.
  std::function<void(const Finding&)> finding;  // Once for each finding, when its folder is written.
  std::function<void(const std::string&)> warning;

  // When this is set, which a signal handler may do, the campaign finishes the programs that are running,
  // writes its reports and returns.
  const std::atomic<bool>* stop = nullptr;

  // Replaces start_target, for a target that is not built in.
  std::function<std::unique_ptr<Target>(const TargetOptions&)> start;

  // Called first, with the seed in use and, for a resumed campaign, the counts so far.
  std::function<void(const CampaignSummary&, bool resumed)> opened;
};

// Generates programs, judges them, and writes a reduced case for each cause to `options.out`. If that folder
// holds an unfinished campaign with the same settings, it is resumed. Returns the final counts. Throws
// CaseError, and whatever start_target and Generator throw.
CampaignProgress run_campaign(const CampaignOptions& options, const CampaignHooks& hooks = {});

}  // namespace conform
