#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "oracle/verdict/symptom.h"
#include "oracle/verdict/verdict.h"

namespace conform {

struct Reduction {
  Case program;
  Judgement judgement;  // Of `program`.
  Symptom symptom;      // As `program` shows it.
  int runs = 0;         // Compiles. Candidates that the engine ruled out cost none, and others may share one.
  bool minimal = false;    // Every pass ran out of candidates before the deadline.
  bool confirmed = false;  // `program` showed the symptom in a fresh worker.
};

struct ReduceOptions {
  JudgeOptions judge;  // With run.eager_only, what is kept is the reference gap.

  // The one to keep, of the judgement's symptoms. By default the weightiest.
  std::optional<Symptom> symptom;

  // At the deadline, or once `*stop` is true, the reducer gives its best so far.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  const std::atomic<bool>* stop = nullptr;

  // Asked once no statement can go. If it says so, the reducer stops there, with tensors as large as they
  // were.
  std::function<bool(const Reduction&)> enough;

  bool is_cut = false;  // The case comes from a reduction that stopped there.

  // If given, a candidate counts only if this holds of it too.
  std::function<bool(const Case&, const Judgement&, const Symptom&)> keeps;

  bool pack = true;  // Judge several candidates in one compile, where the target gains by it.

  bool confirm = true;  // Confirm the result in a fresh worker.

  bool out_of_time() const {
    return (stop != nullptr && *stop) || std::chrono::steady_clock::now() >= deadline;
  }
};

// Minimizes a case whose `judgement` on this target is a divergence, keeping its symptom. The case's
// target, faults, dialect, known records and notes are kept.
Reduction reduce(const Case& program, const Judgement& judgement, Target& target,
                 const ReduceOptions& options = {});

// Judges a reduction's case in a fresh worker, and sets `confirmed` if it shows the symptom there.
void confirm(Reduction& reduction, Target& target, const JudgeOptions& options);

}  // namespace conform
