#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracle/findings/finding.h"

namespace conform {

// A corpus case that is recorded as diverging, but whose runs agree.
struct FixedSummary {
  std::string id;  // Of its cause.
  std::string path;
  std::string issue;
  std::string target;
};

// The cost of one reduction that ran to its end.
struct ReductionSummary {
  int statements = 0;  // At the start.
  int compiles = 0;    // To reduce it and confirm the result.
  int diagnosis = 0;   // Further compiles, to find the stage and passes and to vary the case.
};

// One reference mismatch: a way in which the engine disagrees with eager mode, and how many programs showed
// it.
struct MismatchSummary {
  std::string id;  // Its folder under gaps/.
  std::int64_t hits = 0;
  std::string description;  // One line.
};

using Counts = std::map<std::string, std::int64_t>;

// How many programs covered each op, each kind of write and each hazard.
struct Coverage {
  Counts ops;
  std::map<std::string, Counts> writes;  // By the kind of write, then by how its destination lies in memory.
  Counts hazards;
  // Every op as the program spells it, including unmodelled ops: "add_", "F.gelu", "add(out=)".
  Counts calls;
};

// Adds the part's counts, and says whether one of the total's rose from zero.
bool add_coverage(Coverage& total, const Coverage& part);

// Which of the compiler's rewrite patterns the generated programs made fire. See TargetInfo.
struct PatternCoverage {
  std::int64_t registered = 0;  // It is 0 if the target doesn't list its patterns.
  Words enabled;                // It includes those that fired.
  Words fired;
};
void add_pattern_coverage(PatternCoverage& total, const PatternCoverage& part);

SourceSummary source_of(const TargetInfo& target, const std::string& command);

// What a stopped campaign needs in order to resume.
struct Checkpoint {
  std::string setup;   // The settings that decide what it looks for.
  std::string budget;  // --time and --programs, as they were given.
  bool finished = true;
  double end_seconds = 0;  // The budget, counted from the very start; 0 for no limit.
  std::int64_t end_programs = 0;
  std::int64_t generated = 0;
  std::int64_t next_program = 0;
  std::int64_t waiting = 0;  // How many of the unreduced divergences it will examine when resumed.
  bool has_unmatched_difference = false;  // One of those has a difference that matches no cause.
  bool has_rechecked_findings = false;  // Its earlier findings have been rechecked on this framework version.
};

// A replayed case that is neither a finding nor fixed.
struct CaseSummary {
  std::string path;
  std::string target;
  Verdict verdict = Verdict::Agree;
  std::string rule;
};

// What a campaign, a merge or a replay did, as plain data.
struct CampaignSummary {
  std::string target;
  std::string version;  // "paddle 3.3.1"
  std::string commit;   // The framework's.
  Words faults;         // The planted faults that were on.
  std::string command;
  std::string date;  // When it started.
  std::uint64_t seed = 0;
  Symptom fail_on = Symptom::Raises;   // A new finding with this symptom or a worse one fails it.
  std::vector<SourceSummary> sources;  // For a single campaign, just the campaign itself.

  std::int64_t programs = 0;  // Programs that ran on the target.
  std::int64_t compiles = 0;  // Compiles spent on testing the generated programs.
  double seconds = 0;
  double reduction_seconds = 0;           // The part of `seconds` spent on divergences.
  Costs steps;                            // Summed over the jobs.
  Counts verdicts;                        // By the verdict's name. One that is missing counts 0.
  Counts illegal_verdicts;                // Of `verdicts`, those on deliberately illegal programs.
  std::map<std::string, Counts> rules;    // By verdict, then by rule.
  std::int64_t reference_mismatches = 0;  // Programs on which the engine and eager mode disagree.
  std::int64_t unconfirmed = 0;           // Divergences that a fresh worker didn't repeat.
  std::int64_t unreduced = 0;             // Divergences that there was no time to examine.
  Coverage coverage;
  PatternCoverage patterns;

  // The programs for which the target generated other code than its baseline, if the campaign can tell.
  std::optional<std::int64_t> reached;
  std::int64_t reach_unknown = 0;  // The programs for which that was not measured.

  std::vector<Finding> findings;
  std::vector<FixedSummary> fixed;
  std::map<std::string, Words> retired;  // By target: earlier findings that are fixed or have another id.
  std::vector<MismatchSummary> mismatches;
  std::vector<ReductionSummary> reductions;
  std::vector<std::string> shortfalls;  // Why too little was compared for the run to pass.
  Checkpoint checkpoint;

  bool is_replay = false;  // Then a finding's id is the path of its case, and it has no folder.
  std::vector<CaseSummary> cases;

  // Whether the finding is new, and severe enough for --fail-on.
  bool is_failed_by(const Finding& finding) const {
    return !finding.known && is_at_least_as_harmful(finding.symptom(), fail_on);
  }
  bool has_failed() const;
};

// "2026-03-01 02:00 UTC"
std::string date_of_now();

// Counts a judged program. Returns whether it is the first with its rule, which is the reason why it was not
// compared.
bool count_program(CampaignSummary& summary, const Judgement& judgement);

// Only the first 1,000 reductions are kept.
void count_reduction(CampaignSummary& summary, const ReductionSummary& reduction);

// Adds everything in `part` to `total`, except its findings and shortfalls.
void add_campaign(CampaignSummary& total, const CampaignSummary& part);

// Sets `target`, `version` and `commit` to comma-separated lists of those of the sources.
void name_sources(CampaignSummary& summary);

// The whole text of summary.json.
std::string summary_json(const CampaignSummary& summary);

// Reads a summary.json of release 0.2 or later. Its findings have no case and no results, only the kinds of
// difference. Throws CaseError.
CampaignSummary read_summary(const std::filesystem::path& path);

}  // namespace conform
