#pragma once

#include <map>
#include <string>
#include <vector>

#include "oracle/causes/blame.h"
#include "oracle/causes/cause.h"

namespace conform {

using Files = std::map<std::string, std::string>;  // Text by file name.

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

// A cause, its best case and its hits. It has all that its files are written from, so that they can be
// written again with no framework.
struct Finding {
  std::string
      id;       // Its folder under findings/. Where several targets meet, it may be longer than the cause's.
  Cause cause;  // Only an id, if the case was not reduced.
  bool known = false;  // The corpus has it, so it doesn't fail the campaign.
  std::string title;   // As `title_of` gives it.
  std::string issue;   // The upstream report of a known one.
  std::int64_t hits = 0;
  double first_seen_seconds = 0;
  double found_seconds = 0;  // When it had been diagnosed.

  Case program;
  Judgement judgement;
  std::vector<StageResult> stages;
  TargetInfo target;
  SourceSummary origin;  // The campaign that found the case. Only its id, command and seed count.
  std::map<std::string, Case> variants;  // Other minimal cases, by their ops.

  bool has_cause() const { return !cause.patterns.empty(); }
  // False if the results of the two runs were not kept: see record_from_case_file and ReplayReport.
  bool has_runs() const { return judgement.execution.eager.end != Observation::End::NotRun; }
  Symptom symptom() const { return symptom_of(differences_of(judgement).at(0)); }
};

// Whether the first diverging case is the easier to read, and shows its harm no less plainly.
bool is_plainer(const Case& program, const Judgement& judgement, const Finding& other);

// The `about` sentence in the case's notes, as one line. Empty if there is none.
std::string about_note(const Case& program);

// Sets that sentence and keeps the other notes. An empty sentence changes nothing.
void set_about_note(Case& program, const std::string& about);

// Keeps another minimal case, if it calls other ops and there is room.
void add_variant(Finding& finding, const Case& program);

// The case, and its file, with the keys that name the target for a replay.
Case pinned(Case program, const TargetInfo& target);
std::string pinned_text(Case program, const TargetInfo& target);

// Whether the case's keys name that target, with those planted faults.
bool is_pinned_to(const Case& program, const TargetInfo& target);

}  // namespace conform
