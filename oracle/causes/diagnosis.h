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
  Clock::time_point reduction_ends =
      Clock::time_point::max();  // A case that is cut by then is still diagnosed.

  std::vector<Cause> known;  // The causes that the target has shown before.

  // Asked when the cut case repeats a known cause. Unless it says so, the diagnosis ends there.
  std::function<bool(const std::string& id, const Reduction& cut)> wants_case;

  bool cheap = true;       // As in ReduceOptions.
  bool models = true;      // Look for a planted fault that predicts it.
  bool blame = true;       // Switch stages and passes off.
  bool generalize = true;  // Swap ops.
};

struct Diagnosis {
  enum class End : std::uint8_t {
    Interrupted,  // Time ran out, or the target failed to run the case.
    Unconfirmed,  // A fresh worker didn't repeat it.
    Repeat,       // The cut case is a known cause's, which is given.
    Diagnosed,    // The cause has the id that it would get if no other had that.
  };
  End end = End::Interrupted;
  Reduction reduction;
  Cause cause;          // Whatever the end, it has a pattern: at worst, all that the case has.
  int experiments = 0;  // The compiles for blame and variations, beside the reduction's runs.

  // Of a known cause with a pass to blame: what still differs in the whole case without that pass, and no
  // model or error accounts for.
  std::optional<std::vector<Difference>> not_of_its_pass;
};

// Takes one difference of a case to its cause: it reduces the case, confirms it, blames a stage and passes,
// and varies it to learn what is essential.
Diagnosis diagnose(Reduction start, Target& target, const DiagnosisOptions& options = {});

// The ops that a case calls, in order and fit for a file name: "unfold-neg_".
std::string op_names(const Case& program);

}  // namespace conform
