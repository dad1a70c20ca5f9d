#pragma once

#include <string>
#include <vector>

#include "engine/ops/op.h"
#include "fuzz/generator/policy.h"

namespace conform {

Action action_of(const Op& op, Role role);

// The ops and forms of one dialect, grouped by action and weighted by family, so that thirty functions like
// `sin` don't crowd out the two subscript ops.
class Menu {
 public:
  // If `only` is not empty, or with `restricted`, offers just those ops, plus views to vary their operands.
  // Throws std::invalid_argument for an op that the dialect doesn't have.
  Menu(Dialect dialect, const std::vector<std::string>& only, bool restricted = false);

  // Returns a statement without arguments. Its op is null if no op is available for the action.
  Statement draw(Choices& choices, const Policy& policy, Action action) const;

  // The same, but tries hard to find an op of one of these families.
  Statement draw_among(unsigned families, Choices& choices, const Policy& policy, Action action) const;

  Action draw_action(Choices& choices, const Policy& policy) const;
  bool offers(const Statement& statement) const;
  bool is_restricted() const { return restricted_; }

 private:
  struct Entry {
    const Op* op;
    Form form;
    Spelling spelling;
  };
  template <class Prefers>
  Statement draw_preferring(Prefers prefers, int tries, Choices& choices, const Policy& policy,
                            Action action) const;
  void add_family(Dialect dialect, std::span<const Op> family, const std::vector<std::string>& only);

  std::vector<Entry> entries_;
  std::array<std::vector<std::uint16_t>, kActions>
      weighted_indices_;  // Indices of entries, repeated by weight.
  bool restricted_;
};

}  // namespace conform
