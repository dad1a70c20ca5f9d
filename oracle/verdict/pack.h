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
  int size = 1;                // The most programs in one compile.
  std::function<bool()> stop;  // Asked before each compile.

  // If given, the caller wants one trial of which this holds, the earlier the better. No compile is made once
  // there is one.
  std::function<bool(std::size_t trial, const Judgement&)> is_wanted;
};

struct PackResult {
  // One for each trial, as `judge` would give it; nothing for those that were cut off.
  std::vector<std::optional<Judgement>> judgements;

  // Cases made of several trials, which crash or raise in static though no trial does so alone.
  std::vector<std::pair<Case, Judgement>> failed_packs;

  int compiles = 0;
};

// Judges the trials with few compiles, by joining them into one function. Packing can hide or make a bug, so
// a divergence needs confirming alone.
PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options);

}  // namespace conform
