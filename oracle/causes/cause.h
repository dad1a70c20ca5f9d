#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/support/json.h"
#include "oracle/causes/bug_signature.h"
#include "oracle/causes/pattern.h"

namespace conform {

// A simulated bug: a planted fault of the built-in compiler that gives exactly the same wrong result as the
// target on a cause's minimal case. The counts say how well it did on the variations of that case.
struct BugSimulation {
  std::string fault;                     // Empty if there is none.
  std::int64_t predictions = 0;          // The variations that it predicted would diverge.
  std::int64_t correct_predictions = 0;  // How many of those really diverged.
  bool complete = false;  // Simulated bugs explained nearly all of the variations that diverged.

  // Whether at least 80% of its predictions were right. A simulation that is much broader than the bug would
  // match other bugs too, and hide them.
  bool is_trusted() const {
    return !fault.empty() && predictions > 0 && 5 * correct_predictions >= 4 * predictions;
  }

  // If a simulation is exact, a divergence that it doesn't predict is another bug, however similar it looks.
  bool is_exact() const { return is_trusted() && complete; }
};

// One bug of a target, as far as experiments can tell.
struct Cause {
  std::string id;
  BugSimulation simulation;
  std::string stage;  // The first stage that has the bug; empty if the target has no stages.
  Words passes;       // The bug disappears if any one of these is switched off.
  // One for each minimal form of the bug. Empty if its case was never reduced.
  std::vector<Pattern> patterns;
  Words seen_with;                       // The ops that have triggered it, as programs spell them.
  std::vector<BugSignature> signatures;  // Where the compiler has gone wrong in its minimal forms.

  // Patterns that are added to a corpus case after reading the compiler's source. A minimal case that
  // contains one of them is this bug, whatever else it contains.
  std::vector<Pattern> covers;
};

// One line on where the compiler goes wrong: its first signature, or else the stage and the passes to blame.
std::string signature_text(const Cause& cause);

// The one cause that the signature identifies, or null.
const Cause* cause_at(const BugSignature& signature, std::span<const Cause> causes);

// Whether the bug shows only in some runs of the compiled function.
bool is_race(const Cause& cause);

// Whether the experiments on two causes point to one bug.
bool same_cause(const Cause& a, const Cause& b);

// One of the cause's passes that this build of the target can switch off, for RunOptions::disabled; or none.
std::vector<std::string> switch_for(const Cause& cause, const TargetInfo& target);

// Merges into `cause` the patterns, signatures and ops of `other`, which is the same bug.
void absorb(Cause& cause, const Cause& other);

// An id is used as a folder name, so it has only letters, digits, '-' and '_'. `id_of` replaces any other
// character, and `read_id` throws CaseError for one.
std::string id_of(std::string_view text, std::size_t longest = 100);
std::string read_id(const Json& json);

// `read_cause` throws a CaseError that says where in the JSON value the problem is.
Json cause_json(const Cause& cause);
Cause read_cause(const Json& json);

// The same JSON as one line of text, which is how a case's record stores it.
std::string print_cause(const Cause& cause);
Cause parse_cause(std::string_view text);

}  // namespace conform
