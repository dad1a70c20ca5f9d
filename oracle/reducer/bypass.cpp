// Removes an op from the middle of a chain, by making the users of its result use one of its operands
// instead.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

Edit bypass_with(int index, NameId operand) {
  return [index, operand](Draft& draft) {
    const std::vector<NameId> results = statement_at(draft.program, index).results;
    erase_statement(draft.program, index);
    for (const NameId result : results) replace_uses(draft, result, operand);
  };
}

}  // namespace

Edits bypass(const Draft& draft, const Analysis& analysis) {
  Edits edits;
  for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
    const Statement& statement = statement_at(draft.program, i);
    if (statement.results.empty()) continue;
    for (const NameId operand : operands_of(statement)) {
      edits.push_back(bypass_with(i, operand));

      // If the operand is an input, it can also take the result's shape and values, so that the users stay
      // legal.
      const Array* value = analysis.after(i, statement.results[0]);
      if (value == nullptr || std::ranges::count(draft.program.inputs, operand, &Input::name) == 0) continue;
      edits.emplace_back([i, operand, value](Draft& next) {
        bypass_with(i, operand)(next);
        *input_value(next.program, operand) = *value;
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
