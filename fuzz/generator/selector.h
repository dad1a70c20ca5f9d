#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "fuzz/generator/generator.h"

namespace conform {

// With the ideas off and nothing avoided, program i is the generator's own for Choices(seed, i).
struct SelectionOptions {
  int candidates = 1;      // Programs generated for each one sent.
  bool observable = true;  // Prefer programs in which a misplaced write or a mistaken alias would show.
  bool novelty = true;     // Prefer the hazards and the uses of ops that have been sent least.
  bool mutation = true;    // Make some programs out of parents.
  bool thrift = false;     // Send half as many programs with dynamic shapes, or that risk a refusal.
};

// Chooses which programs are worth a compile. What it gives depends on the seed and the sequence of calls
// alone. One thread at a time may use it.
class Selector {
 public:
  // Throws std::invalid_argument as Generator does.
  Selector(const GeneratorOptions& generator, const SelectionOptions& selection, std::uint64_t seed);
  ~Selector();

  // `avoid`, which may be empty, is asked only about would-be winners, best first. If it rejects them all,
  // and a bounded number of further ones, a rejected one is given.
  Generated next(std::int64_t index, const std::function<bool(const Generated&)>& avoid);

  // A verified case to mutate and splice. It is ignored if it is undefined or of another dialect.
  void add_parent(const Case& parent);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conform
