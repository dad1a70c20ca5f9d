#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>

#include "oracle/verdict/symptom.h"
#include "oracle/verdict/verdict.h"

namespace conform {

using Clock = std::chrono::steady_clock;

// When work has to end.
struct TimeLimit {
  Clock::time_point deadline = Clock::time_point::max();
  const std::atomic<bool>* stop = nullptr;
  bool is_up() const { return (stop != nullptr && *stop) || Clock::now() >= deadline; }
};

// A case with the one difference that is to be kept, at any point of its reduction.
struct Reduction {
  Case program;
  Judgement judgement;    // Of `program`.
  Difference difference;  // As `program` shows it.
  int runs = 0;      // Compiles. Candidates that the engine ruled out cost none, and others may share one.
  bool cut = false;  // The passes that remove statements have had their turn.
  bool minimal = false;    // Every pass ran out of candidates in time.
  bool confirmed = false;  // `program` showed the difference in a fresh worker.
  bool unjudged = false;   // The run that should have told so came to an error.
};

struct ReduceOptions {
  JudgeOptions judge;  // With run.eager_only, what is kept is a reference gap.
  TimeLimit limit;     // When it is up, the reducer gives its best so far.

  // Judge several candidates in one compile, with the target's shortcuts, and on the stage before the
  // target's own if that shows the difference.
  bool cheap = true;
  bool packs = true;  // With `cheap`. Without this, each candidate has a compile of its own.

  // Follow the difference back to an earlier one that it only reports (see origin.h), and let one error
  // become another.
  bool to_origin = false;

  // If given, a candidate counts only if this holds of it too.
  std::function<bool(const Reduction&)> keeps;

  // Asked once the case is cut. If it says so, the reducer stops there, and confirms nothing.
  std::function<bool(const Reduction&)> enough;
};

// Minimizes a case, and confirms the result in a fresh worker. The case's target, faults, dialect, known
// records and notes are kept.
Reduction reduce(Reduction start, Target& target, const ReduceOptions& options = {});

// Judges a reduction's case alone, and says whether it shows the difference. If so it takes that judgement.
bool shows_again(Reduction& reduction, Target& target, const JudgeOptions& options);

// The same in a fresh worker. It sets `confirmed`.
bool confirm(Reduction& reduction, Target& target, const JudgeOptions& options);

}  // namespace conform
