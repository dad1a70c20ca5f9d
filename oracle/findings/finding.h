#pragma once

#include <map>
#include <string>
#include <vector>

#include "oracle/causes/blame.h"
#include "oracle/causes/cause.h"

namespace conform {

using Files = std::map<std::string, std::string>;  // Text by file name.

// One of the campaigns or replays that a summary covers. A merge has several.
struct SourceSummary {
  std::string id;  // A campaign keeps it when it is resumed.
  std::string target;
  std::string version;
  std::string commit;  // The framework's.
  std::string command;
  std::uint64_t seed = 0;
  std::int64_t programs = 0;
  double seconds = 0;
  std::string vector_isa;  // This and `warnings` are copied from TargetInfo.
  std::vector<std::string> warnings;
};

// One bug on one target: its cause, the simplest case that shows it, and how often it was hit. It holds
// everything that its files are written from, so they can be rewritten without the framework.
struct Finding {
  // Its folder under findings/. This is the cause's id, plus "-on-TARGET" if another target has that id too.
  std::string id;
  Cause cause;         // Only an id, if the case was not reduced.
  bool known = false;  // The corpus has it, so it doesn't fail the campaign.
  std::string title;   // As `title_of` gives it, or as it was stored if the runs were not.
  std::string issue;   // The upstream report of a known one.
  std::int64_t hits = 0;
  double first_seen_seconds = 0;
  double found_seconds = 0;  // When it had been diagnosed.

  Case program;
  Judgement judgement;
  std::vector<StageResult> stages;
  TargetInfo target;
  SourceSummary origin;                  // The campaign that found it. Only id, command and seed are used.
  std::map<std::string, Case> variants;  // Other minimal cases, by their ops.

  std::string status() const { return known ? "known" : "new"; }
  bool has_cause() const { return !cause.patterns.empty(); }
  // False if the results of the two runs were not kept: see finding_from_case_file and ReplayReport.
  bool has_runs() const { return judgement.execution.eager.end != Observation::End::NotRun; }
  Symptom symptom() const { return symptom_of(differences_of(judgement).at(0)); }
};

// Whether the case makes a better example than the finding's own. A wrong result is preferred, then fewer
// statements, then smaller tensors.
bool is_simpler(const Case& program, const Judgement& judgement, const Finding& other);

// The text of one of the case's notes. Empty if there is none.
std::string named_note(const Case& program, const char* name);

// The `about` sentence in the case's notes, as one line. Empty if there is none.
std::string about_note(const Case& program);

// Sets that sentence and keeps the other notes. An empty sentence changes nothing.
void set_about_note(Case& program, const std::string& about);

// The `details` note, which explains the bug, as one line. Empty if there is none.
std::string details_note(const Case& program);

// The `about` and `details` notes, on a line each. `copy_description` gives them to another case of the bug.
std::string description_of(const Case& program);
void copy_description(const Case& from, Case& to);

// Keeps another minimal case as a variant, if it calls different ops and the finding has room for more.
void add_variant(Finding& finding, const Case& program);

// The case with its `target`, `faults`, `dialect` and `options` set, so that it replays without flags.
// `pinned_text` gives its file's text.
Case pinned(Case program, const TargetInfo& target);
std::string pinned_text(Case program, const TargetInfo& target);

// Whether the case's keys name that target, with those planted faults.
bool is_pinned_to(const Case& program, const TargetInfo& target);

}  // namespace conform
