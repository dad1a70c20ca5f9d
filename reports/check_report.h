#pragma once

#include <optional>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "reports/columns.h"
#include "reports/terminal.h"

// What `check` has found out about a script or a case, and that as terminal text, JSON, HTML and a bug
// report.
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
  int line = 0;  // From 1. For a case, the line within its `program`.
  int cell = 0;  // In a notebook: the cell, from 1. The line is then counted within it.
};

// An op in the user's source or a library's. A member is empty or 0 if it isn't known.
struct SourceOp {
  std::string module;  // "blocks.1.mlp"
  std::string function;
  std::string op;  // "aten.mul"
  std::string file;
  int line = 0;  // These two are as in SourceLine.
  int cell = 0;
  std::string text;  // The source line.
};

// Where the compiler's graphs first compute a wrong value, or where the compiler raises.
struct Origin {
  SourceOp place;
  std::string stage;  // These two are as in a BugSignature.
  std::string pass;
  bool is_gradient = false;  // The value is in the backward pass, and `place` is the forward op behind it.
  std::optional<SourceOp> write;  // If set, `place` reads a value that this op has overwritten.
};

struct KnownBug {
  std::string id;
  std::string issue;
  std::string fixed_in;  // The release that fixes it, if that is later than the one checked.
  std::string description;
};

// Versions of the parts of a script's report that could quote the user's values or paths, with those removed.
struct Shareable {
  std::vector<std::string> notes;
  std::string shortfall;
  ScriptDifference whole;
  std::optional<Origin> origin;
  std::string listing;
  std::string stage;
  std::string workaround;
  bool has_case = false;  // The case holds only synthetic data, so it can be shared.
};

struct CheckReport {
  std::string path;
  bool is_script = false;
  bool is_export = false;  // The call that `target` describes is one of an exported model.
  TargetInfo target;
  std::string compiler;  // "torch.compile"

  Verdict verdict = Verdict::Error;
  std::vector<std::string> kinds;
  std::string side;
  std::optional<int> rank;  // Of the process that diverged, in a distributed job.
  std::string shortfall;    // Why the check doesn't pass, although no new divergence was found.
  std::vector<std::string> notes;
  std::string effort;                  // "3 compiled calls"
  std::optional<double> unseen_error;  // The largest error that rounding could have hidden, as a fraction.
  int eager_fallbacks = 0;             // Compiled calls that ran in eager mode.
  ScriptDifference whole;              // In the original script.
  ScriptDifference reduced;            // In the reduced script. It holds none of the user's values.
  std::string comparison;              // For a case: its program and both runs, as text.
  std::string results;                 // For a case: both runs, as HTML.

  bool diagnosed = false;  // The diagnosis has started, so some of the members below are set.
  bool finished = false;   // The diagnosis ran to its end.
  bool minimal = false;
  std::optional<Origin> origin;
  std::vector<SourceLine> lines;
  std::string listing;  // Those lines, with the lines around them.
  Cause blame;
  std::string workaround;
  std::optional<KnownBug> known;
  std::string repro;
  std::string case_text;
  std::string bug_report;  // For a case. For a script, see script_bug_report.

  Shareable shareable;
};

// "train.py" or "train.ipynb, cell 2"
std::string file_or_cell(const SourceLine& line);

// The marked lines of a text, numbered, with two lines before and after each.
std::string in_context(const std::string& name, const std::vector<std::string>& text,
                       const std::vector<int>& marked);

std::string verdict_text(const CheckReport& report, const TerminalStyle& style);
std::string origin_text(const CheckReport& report);  // Empty if the origin is not known.
std::string diagnosis_text(const CheckReport& report);
std::string check_line(const CheckReport& report);

// Sentences that say where the bug is, whether it is known, and how to work around it.
std::vector<std::string> conclusions_of(const CheckReport& report);

// check_page and script_bug_report take a report that has been through `for_sharing`.
std::string check_page(const CheckReport& report);

// Markdown for the framework's issue form. It reveals nothing but the reduced script and the origin.
std::string script_bug_report(const CheckReport& report);

}  // namespace conform
