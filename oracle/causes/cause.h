#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/support/json.h"
#include "oracle/causes/bug_signature.h"
#include "oracle/causes/pattern.h"

namespace conform {

// A planted fault of the built-in compiler that predicts a bug's minimal case exactly.
struct Model {
  std::string fault;           // Empty if there is none.
  std::int64_t forecasts = 0;  // The variations of that case which it said would diverge,
  std::int64_t borne_out = 0;  // and those of them that did.
  bool complete = false;       // It predicted the variations that diverged.

  // A model can be far broader than the bug, and then it would swallow others.
  bool is_trusted() const { return !fault.empty() && forecasts > 0 && 5 * borne_out >= 4 * forecasts; }

  // What such a model does not predict is another bug, however alike it looks.
  bool is_the_bug() const { return is_trusted() && complete; }
};

// One bug of a target, as far as experiments can tell.
struct Cause {
  std::string id;
  Model model;
  std::string stage;                     // The first that has it; empty if the target has no stages.
  Words passes;                          // It goes if any one of these is switched off.
  std::vector<Pattern> patterns;         // One for each minimal form. None for a case that was never reduced.
  Words seen_with;                       // Ops that trigger it, as they are called.
  std::vector<BugSignature> signatures;  // Where the compiler has gone wrong in its minimal forms.

  // Written by hand in a corpus, by someone who has read the compiler's source: a minimal case that contains
  // one of these is this bug, whatever else it has.
  std::vector<Pattern> covers;
};

// One line on where the compiler goes wrong: its first signature, or else the stage and the passes to blame.
std::string signature_text(const Cause& cause);

// The one cause that the signature identifies, or null.
const Cause* cause_at(const BugSignature& signature, std::span<const Cause> causes);

// Whether it shows only in some runs of the compiled function.
bool is_race(const Cause& cause);

// Whether the experiments on two causes point to one bug.
bool same_cause(const Cause& a, const Cause& b);

// One of the cause's passes that this build of the target can switch off, for RunOptions::disabled; or none.
std::vector<std::string> switch_for(const Cause& cause, const TargetInfo& target);

// Adds what `other` has shown of the same bug.
void absorb(Cause& cause, const Cause& other);

// An id names a folder, so it is of few letters. Reading throws CaseError.
std::string id_of(std::string_view text, std::size_t longest = 100);
std::string read_id(const Json& json);

// Reading throws CaseError with the place within the value.
Json cause_json(const Cause& cause);
Cause read_cause(const Json& json);

// The same as text on one line, which is how a case holds it.
std::string print_cause(const Cause& cause);
Cause parse_cause(std::string_view text);

}  // namespace conform
