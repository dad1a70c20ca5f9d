#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "oracle/findings/finding.h"

namespace conform {

// A case of the corpus that is recorded as diverging, and agrees.
struct FixedSummary {
  std::string id;  // Of its cause.
  std::string path;
  std::string issue;
  std::string target;
};

// A divergence that was reduced all the way.
struct ReductionSummary {
  int statements = 0;  // At the start.
  int compiles = 0;    // To reduce it and confirm the result.
  int diagnosis = 0;   // Further compiles, for blame and swaps.
};

// Programs on which the engine and eager mode disagree in one way.
struct GapSummary {
  std::string id;  // Its folder under gaps/.
  std::int64_t hits = 0;
  std::string description;  // One line.
};

using Counts = std::map<std::string, std::int64_t>;

// How many programs put each thing to the test.
struct Exercise {
  Counts ops;
  std::map<std::string, Counts> writes;  // By the kind of write, then by how its destination lies in memory.
  Counts hazards;
  Counts calls;  // Every op as it is called, whether the table has it or not: "add_", "F.gelu", "add(out=)".
};

// Adds the part's counts, and says whether one of the total's rose from zero.
bool add_exercise(Exercise& total, const Exercise& part);

SourceSummary source_of(const TargetInfo& target, const std::string& command);

// What a campaign needs to go on from where it was stopped.
struct Checkpoint {
  std::string setup;   // The settings that decide what it looks for.
  std::string budget;  // As it was asked for.
  bool finished = true;
  double end_seconds = 0;  // The budget, counted from the very start; 0 for no limit.
  std::int64_t end_programs = 0;
  std::int64_t generated = 0;
  std::int64_t next_program = 0;
  std::int64_t waiting = 0;  // Of the unreduced divergences, those that it will take up again.
  bool in_doubt = false;     // One of those has a difference that no cause accounts for.
  bool took_over = false;    // What it inherited has been checked on this version of the framework.
};

// A replayed case that is no finding and not fixed.
struct CaseSummary {
  std::string path;
  std::string target;
  std::string verdict;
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
  Symptom fail_on = Symptom::Raises;   // The mildest symptom with which a new finding fails it.
  std::vector<SourceSummary> sources;  // A campaign's only one is itself.

  std::int64_t programs = 0;  // That the target judged.
  std::int64_t compiles = 0;  // That judging the generated programs took.
  double seconds = 0;
  double reduction_seconds = 0;         // Of `seconds`.
  Costs steps;                          // Summed over the jobs.
  Counts verdicts;                      // By the verdict's name. One that is missing counts 0.
  Counts illegal_verdicts;              // Of `verdicts`, those on deliberately illegal programs.
  std::map<std::string, Counts> rules;  // By verdict, then by rule.
  std::int64_t reference_gaps = 0;      // Programs on which the engine and eager mode disagree.
  std::int64_t unconfirmed = 0;         // Divergences that a fresh worker didn't repeat.
  std::int64_t unreduced = 0;           // Divergences that time was too short to examine.
  Exercise exercised;

  std::vector<Finding> findings;
  std::vector<FixedSummary> fixed;
  std::map<std::string, Words> retired;  // By target: earlier findings that are fixed or have another id.
  std::vector<GapSummary> gaps;
  std::vector<ReductionSummary> reductions;
  std::vector<std::string> shortfalls;  // Why too little was compared for the run to pass.
  Checkpoint checkpoint;

  bool is_replay = false;  // Then a finding's id is the path of its case, and it has no folder.
  std::vector<CaseSummary> cases;

  bool is_failed_by(const Finding& finding) const { return !finding.known && finding.symptom() <= fail_on; }
  bool has_failed() const;
};

// "2026-03-01 02:00 UTC"
std::string date_of_now();

// Counts a judged program. Says whether it is the first with its rule.
bool count_program(CampaignSummary& summary, const Judgement& judgement);

// A summary lists the first thousand.
void count_reduction(CampaignSummary& summary, const ReductionSummary& reduction);

// Adds all but the findings and the shortfalls.
void add_campaign(CampaignSummary& total, const CampaignSummary& part);

// Makes `target`, `version` and `commit` list those of the sources.
void name_sources(CampaignSummary& summary);

// The whole text of summary.json.
std::string summary_json(const CampaignSummary& summary);

// Reads a summary.json of release 0.2 or later. Its findings have no case and no results, only the kinds of
// difference. Throws CaseError.
CampaignSummary read_summary(const std::filesystem::path& path);

}  // namespace conform
