#pragma once

#include <span>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/verdict/pack.h"

namespace conform {

// A case that diverged and is waiting to be diagnosed.
struct Divergence {
  Case program;  // Without the statements that have been matched to a known cause.
  Judgement judgement;
  std::vector<Difference> open = differences_of(judgement);  // The differences that no cause explains yet.
  Words matched_causes;  // The ids of the causes that it has been matched to.
  // Time ran out before the program was run without the matched statements.
  bool has_unjudged_remainder = false;
  Words refuted;  // The names of the matches that an experiment refuted, so that none is tried twice.
  bool is_located = false;         // The target has been asked where the first open difference arises.
  std::optional<Located> located;  // The target's answer.
};

// Deduplicates divergences by matching their differences to known causes. A match needs one of these kinds of
// evidence:
// - a trusted simulated bug predicts the compiled result exactly;
// - the error is the same as the cause's;
// - the compiler goes wrong at the cause's signature;
// - some statements have the cause's pattern, go wrong in the same way when run alone on the cause's stage,
//   and stop doing so when its pass is switched off.
// In the last three cases another bug may be hidden behind the match, so the matched statements are removed
// and the remainder is judged again. The experiments on all the divergences share packs. Returns the number
// of compiles.
int attribute(std::span<Divergence* const> divergences, std::span<const Cause> causes, Target& target,
              const PackOptions& options);

// Removes a diagnosed difference from `open`, together with every other difference that depends on no further
// statement.
void close_difference(Divergence& divergence, const Difference& diagnosed, Dialect dialect);

}  // namespace conform
