#pragma once

#include <string>
#include <vector>

#include "engine/ops/op.h"
#include "fuzz/generator/policy.h"

namespace conform {

Action action_of(const Op& op, Role role);

// The ops and forms of one dialect, sorted by what they do and weighted by family, so that thirty
// functions like `sin` don't crowd out the two subscripts.
class Menu {
 public:
  // With `only`, just these ops, and views to vary their operands. Throws std::invalid_argument for one
  // that the dialect doesn't have.
  Menu(Dialect dialect, const std::vector<std::string>& only);

  // A statement without arguments; its op is null if there is none for the action.
  Statement draw(Choices& choices, const Policy& policy, Action action) const;

  Action draw_action(Choices& choices, const Policy& policy) const;
  bool offers(const Statement& statement) const;
  bool is_restricted() const { return restricted_; }

 private:
  struct Entry {
    const Op* op;
    Form form;
    Spelling spelling;
    unsigned family;  // Its bit.
  };
  void add_family(Dialect dialect, std::span<const Op> family, unsigned bit,
                  const std::vector<std::string>& only);

  std::vector<Entry> entries_;
  std::array<std::vector<std::uint16_t>, kActions> lots_;  // Each entry's index, as many times as it weighs.
  bool restricted_;
};

}  // namespace conform
