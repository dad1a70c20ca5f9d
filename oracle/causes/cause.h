#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/support/json.h"
#include "oracle/causes/pattern.h"
#include "oracle/verdict/symptom.h"

namespace conform {

// One minimal way to trigger a cause.
struct Showing {
  std::string symptom;  // As `symptom_word` gives it.
  std::string error;    // As `error_of` gives it.
  Pattern pattern;
  bool is_failure() const { return symptom == "raises" || symptom == "crash" || symptom == "timeout"; }
  bool operator==(const Showing&) const = default;
};

// How often a theory said that a program would diverge, and how often it then did.
struct TrackRecord {
  std::int64_t forecasts = 0;
  std::int64_t borne_out = 0;
  void add(bool diverged) {
    ++forecasts;
    borne_out += diverged ? 1 : 0;
  }
};

// One bug of a target, as far as experiments can tell.
struct Cause {
  std::string id;
  std::string model;  // The planted fault of the built-in compiler that predicts it exactly, if any.
  TrackRecord model_record;
  bool model_is_complete = false;  // It also predicted the variations of the minimal case that diverged.
  std::string stage;               // The first that has it; empty if the target has no stages.
  Words passes;                    // It goes if any one of these is switched off.
  std::vector<Showing> showings;
  Words seen_with;  // Ops that trigger it, as they are called.

  // A model can be far broader than the bug, and then it would swallow others.
  bool trusts_model() const {
    return !model.empty() && 5 * model_record.borne_out >= 4 * model_record.forecasts;
  }

  // What such a model does not predict is another bug, however alike it looks.
  bool is_its_model() const { return trusts_model() && model_is_complete; }
};

// "wrong" (an output), "mutated" (an input), "shared" (in static only), "unshared", "stride", "raises",
// "accepted", "crash" or "timeout".
std::string symptom_word(const Symptom& symptom);

// The gist of the error that static raises, or of the one that it fails to raise. If the illegal statement
// has no effect that the call shows, it is "unused", whatever the check. Empty for other symptoms.
std::string error_of(const Case& program, const Flow& flow, const Judgement& judgement,
                     const Symptom& symptom);

// Whether the experiments on two causes point to one bug. docs/causes.md gives the rules.
bool same_cause(const Cause& a, const Cause& b);

// Adds what `other` has shown of the same bug.
void absorb(Cause& cause, const Cause& other);

// An id names a folder, so it is of few letters. Throws CaseError.
std::string read_id(const Json& json);

// JSON on one line. Parsing throws CaseError with the place within the text.
std::string print_cause(const Cause& cause);
Cause parse_cause(std::string_view text);

}  // namespace conform
