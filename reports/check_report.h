#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "reports/columns.h"
#include "reports/terminal.h"

// What `check` has learnt of a script or a case, and its forms for a terminal, a program, a browser and a bug
// tracker.
namespace conform {

// How a script's two runs differ at the first call where they do.
struct ScriptDifference {
  std::string title;  // "call 2 of Block leaves wrong values in self.keys"
  std::string site;   // "train.py:40"
  std::vector<Row> rows;
  std::string traceback;
};

struct SourceLine {
  std::string file;
  int line = 0;  // From 1. Of a case, within `program`.
};

struct KnownBug {
  std::string id;
  std::string issue;
  std::string fixed_in;  // A later release than the one that was checked, if any.
};

// The parts of a script's report that may quote the user's values or paths, without those.
struct Shareable {
  std::vector<std::string> notes;
  std::string shortfall;
  ScriptDifference whole;
  std::string listing;
  std::string stage;
  std::string workaround;
  bool has_case = false;  // The case was made from made-up data.
};

struct CheckReport {
  std::string path;
  bool is_script = false;
  TargetInfo target;
  std::string compiler;  // "torch.compile"

  Verdict verdict = Verdict::Error;
  std::vector<std::string> kinds;
  std::string side;
  std::string shortfall;  // Why it is no pass, though nothing new differs.
  std::vector<std::string> notes;
  std::string effort;                  // "3 compiled calls"
  std::optional<double> unseen_error;  // The largest error that rounding could have hidden, as a fraction.
  int eager_fallbacks = 0;             // Compiled calls that ran in eager mode.
  ScriptDifference whole;
  ScriptDifference reduced;  // It has no private value.
  std::string comparison;    // Of a case: its program and both runs, as text,
  std::string results;       // and the runs as HTML.

  bool diagnosed = false;  // Some of what follows is there.
  bool finished = false;   // All of it is.
  bool minimal = false;
  std::vector<SourceLine> lines;
  std::string listing;  // Those lines among their neighbours.
  Cause blame;
  std::string workaround;
  std::optional<KnownBug> known;
  std::string repro;
  std::string case_text;
  std::string bug_report;  // Of a case. That of a script is made from the rest.

  Shareable shareable;
};

// The marked lines of a text, numbered, with two lines before and after each.
std::string in_context(const std::string& name, const std::vector<std::string>& text,
                       const std::vector<int>& marked);

std::string verdict_text(const CheckReport& report, const TerminalStyle& style);
std::string diagnosis_text(const CheckReport& report);
std::string check_line(const CheckReport& report);

// Sentences on the blame, on whether the bug is known, and on the workaround.
std::vector<std::string> conclusions_of(const CheckReport& report);

// These two take a report from `for_sharing`.
std::string check_page(const CheckReport& report);

// For the framework's bug template. It has only what the reduced script has.
std::string script_bug_report(const CheckReport& report);

}  // namespace conform
