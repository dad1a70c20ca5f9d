#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>

#include "oracle/verdict/symptom.h"
#include "oracle/verdict/verdict.h"

namespace conform {

using Clock = std::chrono::steady_clock;

// When work has to end: at the deadline, or as soon as `stop` is set.
struct TimeLimit {
  Clock::time_point deadline = Clock::time_point::max();
  const std::atomic<bool>* stop = nullptr;
  bool is_up() const { return (stop != nullptr && *stop) || Clock::now() >= deadline; }
};

// The state of a reduction: a case, and the one difference that it has to keep. Reduction has two phases. The
// first removes statements, and the second simplifies shapes, values and names.
struct Reduction {
  Case program;
  Judgement judgement;    // Of `program`.
  Difference difference;  // As it appears in `program`.
  // The compiles so far. Candidates that the engine rules out cost none, and packed ones share one.
  int runs = 0;
  bool removal_done = false;  // The first phase has finished.
  bool minimal = false;       // Every pass ran out of candidates before the time limit.
  bool confirmed = false;     // `program` showed the difference in a fresh worker.
  // The last attempt to reproduce the difference neither showed it nor ruled it out.
  bool inconclusive = false;
};

struct ReduceOptions {
  JudgeOptions judge;  // With run.eager_only, the difference to keep is a reference mismatch.
  TimeLimit limit;     // When it is up, the reducer returns the smallest case so far.

  // Save time: pack several candidates into one compile, use the target's fast paths, and stop compiling one
  // stage early if the difference shows there.
  bool fast = true;
  bool packs = true;  // Only with `fast`. If false, each candidate is compiled alone.

  // Follow the difference back to an earlier one that it only exposes (see origin.h), and allow the text of a
  // compile error to change.
  bool to_origin = false;

  // If set, a candidate is taken only if this returns true for it.
  std::function<bool(const Reduction&)> accepts;

  // Called after the first phase. If it returns true, the reducer stops there without confirming the case.
  std::function<bool(const Reduction&)> stop_early;
};

// Minimizes a case, and confirms the result in a fresh worker. The case's target, faults, dialect, known
// records and notes are kept.
Reduction reduce(Reduction start, Target& target, const ReduceOptions& options = {});

// Judges the reduction's case alone, and returns whether it shows the difference. If it does, the reduction
// gets the new judgement.
bool reproduces(Reduction& reduction, Target& target, const JudgeOptions& options);

// The same in a fresh worker. It sets `confirmed`.
bool confirm(Reduction& reduction, Target& target, const JudgeOptions& options);

}  // namespace conform
