#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/lead.h"

namespace conform {

// The leads that wait to be reduced, and what past reductions say about which deserve it. Most leads are
// repeats, so the choice is by clue: one that no finding accounts for goes first, however common the other
// bugs in the same program are.
class Backlog {
 public:
  struct Choice {
    Lead lead;
    std::size_t clue = 0;
    std::string repeats;  // The finding that it is most like, if any.
  };

  // Past its capacity, it gives up a repeat, or else the least promising lead of the commonest symptom.
  std::optional<Choice> add(Lead lead);

  // The most promising lead, if there is one and it is novel or repeats are wanted too.
  std::optional<Choice> take(bool repeats_too);

  // A case with `pattern` belongs to the finding.
  void learn_pattern(const Outline& pattern, const std::string& finding);

  // A clue was reduced, and came to the finding, or with an empty name to nothing.
  void learn_outcome(const Outline& clue, const std::string& finding, bool was_new, int compiles = 1);

  // A clue had its turn, and is not done.
  void pass_turn(const Outline& clue, int compiles = 1);

 private:
  struct Rank {
    bool repeat = false;
    int turn = 0;  // Novel clues share the compiles out by symptom, so that a flood of one starves no other.
    int fruitless = 0;  // Reductions of its like that gave nothing new.
    int statements = 0;
    auto operator<=>(const Rank&) const = default;
  };
  struct Entry {
    Choice choice;
    Rank rank;
  };
  struct History {
    int fruitless = 0;  // In a row.
    std::string finding;
  };
  struct Trust {
    int found_again = 0;
    std::map<std::string, int> roles;  // How often each was in a clue that came to the finding.
  };
  using Likeness = std::pair<std::string, std::vector<std::string>>;  // An outline's symptom and roles.

  Rank rank(const Outline& clue, std::string& repeats) const;
  void rank(Entry& entry) const;
  void rank_all();
  Choice remove(std::vector<Entry>::iterator entry);

  std::vector<Entry> entries_;
  std::map<Outline, std::string> patterns_;
  std::map<Likeness, History> history_;
  std::map<std::string, Trust> trust_;  // By finding.
  std::map<std::string, int> turns_;    // By the first word of the symptom's class.
};

}  // namespace conform
