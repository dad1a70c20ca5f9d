#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// A verified case, and the engine's result for it in the target's dialect.
struct Trial {
  Case program;
  Reference reference;
};

struct PackOptions {
  JudgeOptions judge;
  int size = 1;                // The maximum number of programs in one pack.
  std::function<bool()> stop;  // Called before each compile. Returning true stops the judging.

  // If set, the caller only wants one trial for which this is true, preferably an early one. Nothing more is
  // compiled once such a trial is found.
  std::function<bool(std::size_t trial, const Judgement&)> is_wanted;
};

struct PackResult {
  // One for each trial, as `judge` would return it. It is empty if judging stopped before that trial.
  std::vector<std::optional<Judgement>> judgements;

  // Packs whose compiled run crashes or raises, although none of their trials does so alone.
  std::vector<std::pair<Case, Judgement>> failed_packs;

  int compiles = 0;
};

// Judges the trials with few compiles, by joining them into packs. Packing can hide a bug or cause one, so a
// divergence has to be confirmed by running its case alone.
PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options);

}  // namespace conform
