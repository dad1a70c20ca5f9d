// Keeps just one of the statements that affect the witness, or two that touch the same memory. Most bugs need
// no more, and such short candidates cost little in a pack. If an error names its statement, only candidates
// that end with that statement are tried.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// With more statements than this, trying all pairs would cost more than bisecting.
constexpr std::size_t kMostStatements = 32;

bool touch_one_memory(const Analysis& analysis, const Statement& first, const Statement& second) {
  std::vector<NameId> touched = operands_of(first);
  touched.insert(touched.end(), first.results.begin(), first.results.end());
  const std::vector<NameId> used = operands_of(second);
  return std::ranges::find_first_of(
             touched, used, [&](NameId a, NameId b) { return analysis.share_memory(a, b); }) != touched.end();
}

}  // namespace

Edits pairs(const Draft& draft, const Analysis& analysis) {
  const Case& program = draft.program;
  const int setup = static_cast<int>(program.setup.size());
  const std::vector<bool> relevant = draft.witness == kNoName ? std::vector(statement_count(program), true)
                                                              : analysis.slice({draft.witness});
  std::vector<int> steps;
  for (int step = 0; step < std::ssize(program.body); ++step) {
    if (relevant[setup + step]) steps.push_back(step);
  }
  Edits edits;
  if (steps.size() <= (draft.raises < 0 ? 2 : 1) || steps.size() > kMostStatements) return edits;
  const auto add = [&](const std::vector<int>& kept) {
    if (draft.raises >= 0 && kept.back() != draft.raises) return;
    edits.emplace_back([&analysis, kept](Draft& next) { keep_only(next, analysis, kept); });
  };
  for (const int step : steps) add({step});
  for (const int second : steps) {
    for (const int first : steps) {
      // Unless one of them writes, two statements seldom trigger a bug that neither triggers alone.
      const bool writes =
          !analysis.action(setup + first).changes.empty() || !analysis.action(setup + second).changes.empty();
      if (first < second && writes && touch_one_memory(analysis, program.body[first], program.body[second]))
        add({first, second});
    }
  }
  return edits;
}

}  // namespace conform::reducer
