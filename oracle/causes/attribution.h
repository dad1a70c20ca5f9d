#pragma once

#include <span>
#include <vector>

#include "oracle/causes/cause.h"
#include "oracle/verdict/pack.h"

namespace conform {

// A case that diverged, and waits to be diagnosed.
struct Divergence {
  Case program;  // Without the statements that a cause has accounted for.
  Judgement judgement;
  std::vector<Difference> open = differences_of(judgement);  // Those that no cause accounts for yet.
  Words credited;                                            // The ids of the causes that it has shown.
  bool has_unjudged_rest = false;  // Time ran out before what a cause leaves of it was run.
  Words refuted;                   // The experiments that failed on this program, so that none is made twice.
  bool is_located = false;         // The target has been asked where the first open difference arises,
  std::optional<Located> located;  // and this was its answer.
};

// Credits to the causes what they account for, on evidence alone:
// - a trusted model predicts the compiled result exactly; or
// - the error is a cause's own; or
// - the compiler goes wrong at a cause's signature; or
// - some statements have a cause's pattern and, by themselves, go wrong in its way on its stage, and not
//   without its pass.
// Another bug may lie behind the last three, so the divergence becomes what is left without those statements.
// The experiments on all the divergences share their compiles, whose number it gives.
int attribute(std::span<Divergence* const> divergences, std::span<const Cause> causes, Target& target,
              const PackOptions& options);

// Closes a difference that has been diagnosed, and those others on which no further statement bears.
void close_difference(Divergence& divergence, const Difference& diagnosed, Dialect dialect);

}  // namespace conform
