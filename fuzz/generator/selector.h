#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fuzz/generator/features.h"
#include "fuzz/generator/generator.h"

namespace conform {

// With both preferences off and nothing avoided, program i is the generator's own for Choices(seed, i).
struct SelectionOptions {
  int candidates = 1;      // Programs generated for each one sent.
  bool observable = true;  // Prefer programs in which a misplaced write or a mistaken alias would show.
  bool novelty = true;     // Prefer the features that have been sent least.
  bool lowerings = false;  // Each op by itself is under test too, as in a compiler that is new.
};

// Chooses which programs are worth a compile. What it gives depends on the seed and the sequence of calls
// alone. One thread at a time may use it.
class Selector {
 public:
  // Throws std::invalid_argument as Generator does.
  Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed);

  // `avoid`, which may be empty, is asked only about would-be winners, best first, and may add to one that it
  // lets pass. If it rejects them all, and a bounded number of further ones, a rejected one is given. It
  // keeps within `narrower` if it can, and gives programs that suit the `constructs` that are to be added.
  Generated next(std::int64_t index, const std::function<bool(Generated&)>& avoid,
                 const Scope* narrower = nullptr, const Constructs& constructs = {},
                 Extra extra = Extra::None);

 private:
  struct Candidate {
    Generated generated;
    std::vector<selection::Feature> features;
    double worth = 0;
  };

  bool scores() const { return options_.candidates > 1 && (options_.observable || options_.novelty); }
  Candidate candidate_of(Generated generated);
  std::vector<Candidate> draw(Profile profile, int count, Choices& choices);
  Generated send(Candidate& winner);

  const SelectionOptions options_;
  const bool has_fixed_length_;
  const std::uint64_t seed_;
  Generator generator_;
  selection::UsageTracer tracer_;
  std::vector<std::uint32_t> sent_;  // How often each feature was. Those whose hashes collide share a count.
};

}  // namespace conform
