#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fuzz/mutator/mutation.h"

namespace conform {

struct Mutant : Generated {
  std::vector<std::size_t> mutations;  // Those that made it, as indices into `mutation_table`.
};

// Makes programs that are near a given one. Only one thread may use it at a time.
class Mutator {
 public:
  // Mutants stay within the options' scope. Added statements call only their `ops`, and only their
  // `constructs` are added.
  explicit Mutator(GeneratorOptions options)
      : options_(std::move(options)), menu_(options_.dialect, options_.ops) {}

  // Applies one to three different mutations to a defined case, and returns a defined case. `weights` has one
  // number for each mutation, and replaces those of the table unless it is empty. Returns nothing if none of
  // the chosen mutations worked.
  std::optional<Mutant> mutate(const Case& parent, Choices& choices, std::vector<int> weights = {}) const;

 private:
  bool apply(const mutator::Mutation& mutation, Generated& current, Choices& choices) const;
  bool is_acceptable(const Generated& candidate, const Generated& parent) const;

  GeneratorOptions options_;
  Menu menu_;
};

}  // namespace conform
