#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "oracle/pack/forecast.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// A verified case, and the engine's result for it in the target's dialect.
struct Trial {
  Case program;
  Reference reference;
  double risk = 0;  // The chance that static fails on it, as far as the caller knows.
};

struct PackOptions {
  JudgeOptions judge;
  int size = 1;                // The most programs in one compile.
  std::function<bool()> stop;  // Asked before each compile.
  bool predict = true;         // Programs that are like those that have failed get a compile of their own.
};

struct PackResult {
  // One for each trial, as `judge` would give it; nothing for those that `stop` cut off.
  std::vector<std::optional<Judgement>> judgements;

  // Cases made of several trials, which crash or raise in static though no trial does so alone.
  std::vector<std::pair<Case, Judgement>> failed_packs;

  int compiles = 0;
};

// Judges the trials with few compiles, by joining them into one function. Packing can hide or make a bug, so
// a divergence needs confirming alone.
PackResult judge_packed(const std::vector<Trial>& trials, Target& target, const PackOptions& options);

// The same for a caller with many batches: it remembers which programs have spoiled a pack.
class Packer {
 public:
  explicit Packer(Target& target) : target_(&target) {}
  PackResult judge(const std::vector<Trial>& trials, const PackOptions& options);

 private:
  Target* target_;
  FailureForecast forecast_;
};

}  // namespace conform
