#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"

namespace conform {

// What a page shows of one case. exhibit.h makes it.
struct Exhibit {
  std::string program;
  std::string results_html;
  std::string memory_html;
  std::string repro;  // A script, or for `builtin` the case file.
};

struct FindingSummary {
  std::string id;  // Its folder under findings/.
  std::vector<std::string> kinds;
  std::int64_t hits = 0;
  double first_seen_seconds = 0;
  bool known = false;        // The corpus has it, so it doesn't fail the campaign.
  bool has_repro = true;     // Its folder holds a repro.py.
  std::string description;   // The program and both results, as `describe` in terminal.h gives them.
  double found_seconds = 0;  // When it had been reduced and attributed.
  std::string issue;         // The upstream report of a known one.
  Cause cause;
  std::string target;            // If empty, the summary's. A merge can have several.
  std::vector<std::string> ops;  // Those that its case calls.
  Exhibit exhibit;
};

// A case of the corpus that is recorded as diverging, and agrees.
struct FixedSummary {
  std::string id;  // Of its cause.
  std::string path;
  std::string issue;
  std::string target;  // As in FindingSummary.
};

// A divergence that was reduced all the way.
struct ReductionSummary {
  int statements = 0;  // At the start.
  int compiles = 0;    // To reduce it and confirm the result.
  int diagnosis = 0;   // Further compiles, for blame and swaps.
};

inline constexpr std::size_t kMostReductions = 1000;  // That a summary lists.

// Programs on which the engine and eager mode disagree in one way.
struct GapSummary {
  std::string id;  // Its folder under gaps/.
  std::int64_t hits = 0;
  std::string description;  // One line.
};

using Counts = std::map<std::string, std::int64_t>;

// Adds to the count of a rule. Past 500 different ones, the rest are counted as "others".
void count_rule(Counts& rules, const std::string& rule, std::int64_t count);

// How many programs put each thing to the test.
struct Exercise {
  Counts ops;
  std::map<std::string, Counts> writes;  // By the kind of write, then by how its destination lies in memory.
  Counts hazards;
};

// Adds the part's counts, and says whether one of the total's rose from zero.
bool add_exercise(Exercise& total, const Exercise& part);

// A campaign or a replay whose results a summary holds.
struct SourceSummary {
  std::string id;  // A campaign keeps it when it is resumed.
  std::string target;
  std::string version;
  std::string commit;  // The framework's.
  std::string command;
  std::uint64_t seed = 0;
  std::int64_t programs = 0;
  double seconds = 0;
  std::string vector_isa;  // These two are as in TargetInfo.
  std::vector<std::string> warnings;
};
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
  std::string version;              // "paddle 3.3.1"
  std::vector<std::string> faults;  // The planted faults that were on.
  std::uint64_t seed = 0;
  std::int64_t programs = 0;  // That the target judged.
  double seconds = 0;
  std::map<std::string, std::int64_t> verdicts;  // By the verdict's name. One that is missing counts 0.
  std::int64_t reference_gaps = 0;               // Programs on which the engine and eager mode disagree.
  std::int64_t unconfirmed = 0;                  // Divergences that a fresh worker didn't repeat.
  std::vector<FindingSummary> findings;
  std::vector<GapSummary> gaps;
  std::int64_t unreduced = 0;    // Divergences that no finding accounts for, and that time was too short for.
  double reduction_seconds = 0;  // Of `seconds`.

  std::map<std::string, std::int64_t>
      illegal_verdicts;  // Of `verdicts`, those on deliberately illegal programs.
  std::map<std::string, std::map<std::string, std::int64_t>> rules;  // By verdict, then by rule.

  std::vector<FixedSummary> fixed;
  std::map<std::string, Words> retired;  // By target: earlier findings that are fixed or have another id.
  std::int64_t compiles = 0;             // That judging the generated programs took.
  std::vector<ReductionSummary> reductions;

  std::string commit;  // The framework's.
  std::string command;
  std::vector<SourceSummary> sources;  // A campaign's only one is itself.
  Exercise exercised;
  Checkpoint checkpoint;

  std::vector<std::string> shortfalls;  // Why too little was compared for the run to pass.

  bool is_replay = false;  // Then a finding's id is the path of its case, and it has no folder.
  std::vector<CaseSummary> cases;

  const std::string& target_of(const std::string& own) const { return own.empty() ? target : own; }
};

// Makes `target`, `version` and `commit` list those of the sources.
void name_sources(CampaignSummary& summary);

// The whole text of summary.json, junit.xml, index.html and summary.md.
std::string summary_json(const CampaignSummary& summary);
std::string junit_xml(const CampaignSummary& summary);
std::string index_html(const CampaignSummary& summary);
std::string job_summary(const CampaignSummary& summary);

// The last three by their file names.
std::map<std::string, std::string> report_files(const CampaignSummary& summary);

// Reads a summary.json of any release, without descriptions and exhibits. Throws CaseError.
CampaignSummary read_summary(const std::filesystem::path& path);

}  // namespace conform
