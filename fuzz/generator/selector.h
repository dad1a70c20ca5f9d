#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fuzz/generator/features.h"
#include "fuzz/generator/generator.h"

namespace conform {

// With `observable` and `novelty` off and nothing avoided, program i is what the generator makes from
// Choices(seed, i).
struct SelectionOptions {
  int candidates = 1;      // How many programs are generated for each one that is selected.
  bool observable = true;  // Prefer programs in which a misplaced write or a wrong alias is visible.
  bool novelty = true;     // Prefer the features that have been selected least often.
  bool lowerings = false;  // Also seek out each op's dtypes and layouts, which suits a new compiler.
};

// Chooses which programs are worth compiling. Its results depend only on the seed and the sequence of calls.
// Only one thread may use it at a time.
class Selector {
 public:
  // Throws std::invalid_argument as Generator does.
  Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed);

  // Returns the best candidate that `avoid` doesn't reject. `avoid` may be empty. It is called on the
  // candidates from best to worst, and may modify the one that it accepts. If it rejects all of them and a
  // bounded number of further ones, a rejected candidate is returned. The program stays within the `narrower`
  // scope if possible, and suits the `constructs` that the caller will add. Where candidates are
  // costly or have all been rejected, they are built around `hits_known_bug`, statement by statement.
  Generated next(std::int64_t index, const std::function<bool(Generated&)>& avoid,
                 const Scope* narrower = nullptr, const Constructs& constructs = {},
                 ExtraOps extra = ExtraOps::None, const KnownBugTest& hits_known_bug = {});

  // What program number `index` stresses, if anything.
  Stress stress_of(std::int64_t index) const;

 private:
  struct Candidate {
    Generated generated;
    std::vector<selection::Feature> features;
    double score = 0;
  };

  bool uses_scores() const { return options_.candidates > 1 && (options_.observable || options_.novelty); }
  Candidate candidate_of(Generated generated);
  std::vector<Candidate> draw(Profile profile, int count, Choices& choices);
  Generated take(Candidate& winner);

  const SelectionOptions options_;
  const bool has_fixed_length_;
  const int stress_percent_;
  const bool may_use_threads_;
  const std::uint64_t seed_;
  Generator generator_;
  selection::UsageTracer tracer_;
  std::vector<std::uint32_t>
      times_selected_;  // How often each feature was selected. Colliding hashes share a count.
};

}  // namespace conform
