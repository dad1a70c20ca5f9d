#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <vector>

#include "engine/targets/target.h"
#include "fuzz/mutator/mutator.h"

namespace conform {

// The case without its records and notes, in the target's dialect. Throws CaseError, without a location, if
// it can't be mutated for that target.
Case as_seed(Case program, const TargetInfo& target);

// Holds the programs that a campaign mutates, and chooses among them. A family is one seed with those of its
// mutants that were reached. It is thread-safe.
class SeedPool {
 public:
  struct Parent {
    Case program;
    std::size_t family = 0;
    bool is_untried = false;        // It is a seed that should be run as it is.
    bool is_trimmed = false;        // The mutant is meant to be a shorter core for the family.
    bool seeks_separation = false;  // A mutant for which `separates_sizes` holds should be preferred.
    std::vector<int> weights;       // For `Mutator::mutate`.
  };

  SeedPool();

  // Adds a seed that the user has named. It is run once as it is.
  void add_untried(Case program);

  void add_reached(Case program);

  bool is_empty() const;
  bool has_reached() const;
  std::size_t untried_count() const;

  // The pool must not be empty.
  Parent draw(Choices& choices);

  // Returns true only the first time that it is given a program.
  bool is_new(const Case& program);

  // Whether the mutant makes two of its seed's equal sizes differ, in a way that has not been tested yet.
  bool separates_sizes(const Parent& parent, const Case& mutant) const;

  // Takes the result of a mutant of `parent`, or of the parent itself if it was untried. `reached` is empty
  // if the campaign can't tell. Only a mutant whose runs agree is kept, since the others' mutants would show
  // the same bug again.
  void learn(const Parent& parent, const Mutant& mutant, std::optional<bool> reached, bool agrees);

 private:
  struct Family {
    Case seed;
    std::optional<Case> core;  // Its shortest member that is known to be reached.
    std::vector<Case> mutants;
    int trims_left = 0;
    bool has_missed = false;  // Some member is known not to be reached.
    int separating_draws_left = 0;
    std::map<std::string, int> separations;  // How well each has been tested; see kSeparationIsTested.
  };
  struct Tally {
    int tried = 0;
    int reached = 0;
  };

  std::size_t draw_family(Choices& choices) const;
  std::vector<int> weights() const;

  mutable std::mutex mutex_;
  std::vector<Family> families_;
  std::deque<std::size_t> untried_;
  bool has_reached_ = false;
  bool is_turn_of_seed_ = true;
  std::vector<Tally> tallies_;  // By mutation, for the mutants of reached programs.
  std::unordered_set<std::size_t> seen_;
};

}  // namespace conform
