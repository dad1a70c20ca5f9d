// Simplifies what the function returns: nothing, only the witness, one tensor fewer, or a statement's operand
// in place of its result or destination.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {

Edits outputs(const Draft& draft, const Analysis& analysis) {
  const Case& program = draft.program;
  Edits edits = {[](Draft& next) { next.program.returns.clear(); }};
  if (std::ranges::count(program.returns, draft.witness) > 0) {
    edits.emplace_back([](Draft& next) { next.program.returns = {next.witness}; });
  }
  for (auto i = std::ssize(program.returns) - 1; i >= 0; --i) {
    edits.emplace_back([i](Draft& next) { next.program.returns.erase(next.program.returns.begin() + i); });
  }
  for (const Statement& statement : program.body) {
    for (const NameId result : statement.results) {
      if (std::ranges::count(program.returns, result) == 0) continue;
      for (const NameId operand : operands_of(statement)) {
        edits.emplace_back([result, operand](Draft& next) {
          std::ranges::replace(next.program.returns, result, operand);
          if (next.witness == result) next.witness = operand;
        });
      }
    }
  }
  for (int i = 0; i < statement_count(program); ++i) {
    if (std::ranges::count(analysis.action(i).changes, draft.witness) == 0) continue;
    for (const NameId source : operands_of(statement_at(program, i))) {
      edits.emplace_back([source](Draft& next) {
        std::ranges::replace(next.program.returns, next.witness, source);
        next.witness = source;
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
