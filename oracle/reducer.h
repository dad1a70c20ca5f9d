#pragma once

#include <atomic>
#include <chrono>

#include "oracle/verdict.h"

namespace conform {

struct ReduceOptions {
  JudgeOptions judge;  // With run.eager_only, what is kept is the reference gap.

  // At the deadline, or once `*stop` is true, the reducer gives its best so far.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  const std::atomic<bool>* stop = nullptr;

  bool confirm = true;  // Confirm the result in a fresh worker.
};

struct Reduction {
  Case program;
  Judgement judgement;     // Of `program`.
  int runs = 0;            // On the target; candidates that the engine ruled out cost none.
  bool minimal = false;    // Every pass ran out of candidates before the deadline.
  bool confirmed = false;  // `program` showed the symptom in a fresh worker.
};

// Minimizes a case whose `judgement` on this target is a divergence, keeping its symptom. The case's
// target, faults, dialect, known records and notes are kept.
Reduction reduce(const Case& program, const Judgement& judgement, Target& target,
                 const ReduceOptions& options = {});

}  // namespace conform
