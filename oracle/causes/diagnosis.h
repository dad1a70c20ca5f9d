#pragma once

#include <functional>
#include <string>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/reducer/reducer.h"

namespace conform {

struct DiagnosisOptions {
  JudgeOptions judge;
  TimeLimit limit;
  // The deadline for reducing. A case whose first phase has finished by then is still diagnosed.
  Clock::time_point reduction_ends = Clock::time_point::max();

  std::vector<Cause> known;  // The causes that the target has shown before.

  // Called if the case turns out to repeat a known cause after the first phase of reduction. The diagnosis
  // ends there unless this returns true.
  std::function<bool(const std::string& id, const Reduction& reduced)> wants_case;

  // If set, the reduced case must raise the same compile error as the original. By default it may raise any
  // error, which gives smaller cases but can turn the case into one for a different bug.
  bool keeps_error = false;

  bool fast = true;        // As in ReduceOptions.
  bool simulate = true;    // Look for a simulated bug that predicts the result.
  bool blame = true;       // Switch stages and passes off to find the one with the bug.
  bool generalize = true;  // Replace each op with others to learn which ops are essential.
};

struct Diagnosis {
  enum class End : std::uint8_t {
    Interrupted,  // Time ran out, or the target failed to run the case.
    Unconfirmed,  // A fresh worker didn't repeat it.
    Repeat,       // The case repeats a known cause, which is returned in `cause`.
    Diagnosed,    // The cause's id is only a proposal, since another cause may already have it.
  };
  End end = End::Interrupted;
  Reduction reduction;
  Cause cause;          // It always has a pattern. At worst, that is the pattern of the whole case.
  int experiments = 0;  // The compiles for blame and variations, in addition to `reduction.runs`.

  // Set if the case matches a known cause that blames a pass. It holds the differences that remain in the
  // original case with that pass switched off, and that no simulated bug or known error explains.
  std::optional<std::vector<Difference>> remaining_without_pass;

  bool found_cause() const { return end == End::Repeat || end == End::Diagnosed; }
};

// Finds the cause of one difference of a case. It reduces the case, confirms it, blames a stage and passes,
// and varies the case to learn which parts are essential.
Diagnosis diagnose(Reduction start, Target& target, const DiagnosisOptions& options = {});

// The ops that a case calls, in order and in a form that can be used in a file name: "unfold-neg_".
std::string op_names(const Case& program);

}  // namespace conform
