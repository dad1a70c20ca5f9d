#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"

namespace conform {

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
};

// A case of the corpus that is recorded as diverging, and agrees.
struct FixedSummary {
  std::string id;  // Of its cause.
  std::string path;
  std::string issue;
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

// What a campaign did, as plain data.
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
  std::int64_t compiles = 0;  // That judging the generated programs took.
  std::vector<ReductionSummary> reductions;
};

// The whole text of summary.json, junit.xml and index.html.
std::string summary_json(const CampaignSummary& summary);
std::string junit_xml(const CampaignSummary& summary);
std::string index_html(const CampaignSummary& summary);

// The kinds that a summary.json lists for a finding: none if it has no such finding, or is of another
// target. Throws CaseError if it can't be read.
std::vector<std::string> listed_kinds(const std::filesystem::path& summary, const std::string& target,
                                      const std::string& id);

// The same, with the finding's cause if it has one.
Known listed_record(const std::filesystem::path& summary, const std::string& target, const std::string& id);

}  // namespace conform
