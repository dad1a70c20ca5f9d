#pragma once

#include <functional>

#include "oracle/causes/catalog.h"
#include "oracle/reducer/reducer.h"

namespace conform {

struct InquiryOptions {
  ReduceOptions limits;  // The deadline, and how to judge.

  // Reduce on the earliest stage that has the bug, with the target's shortcuts. `limits` says whether in
  // packs.
  bool cheap = true;

  // Shrinking stops here at the latest. It can go on from there another time, which a diagnosis can't.
  std::chrono::steady_clock::time_point turn_ends = std::chrono::steady_clock::time_point::max();

  bool audit = false;  // Diagnose the case even if it looks like a repeat.

  // The three tools of attribution.
  bool models = true;
  bool blame = true;
  bool generalize = true;

  // Asked when a case that can lose no statement has a cause of the catalog. Unless it says so, or if it is
  // empty, the inquiry ends there.
  std::function<bool(const std::string& id, const Reduction&)> wants;
};

struct Inquiry {
  enum class End : std::uint8_t {
    Vanished,     // The case did not diverge alone.
    Misled,       // It did, but what it was reduced to does not, even without packs.
    Interrupted,  // Time ran out; the reduction is the smallest case so far.
    Repeat,       // Of the catalog's cause whose id `cause` has.
    Diagnosed,    // It is not confirmed. Unless the catalog has the cause, the reduction is minimal.
  };
  End end = End::Vanished;
  Reduction reduction;
  Cause cause;
  int diagnosing_runs = 0;  // Of the reduction's runs, those for blame and swaps.
};

// Takes one symptom of a divergence to its cause. If a pack misleads it, it starts again without.
Inquiry inquire(const Reduction& start, Target& target, const Catalog& catalog,
                const InquiryOptions& options);

}  // namespace conform
