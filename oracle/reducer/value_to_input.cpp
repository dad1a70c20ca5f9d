// Replaces a statement of the body or the setup with an input that holds its result.

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Also removes the statements that only the folded one needed.
void fold_and_sweep(Draft& draft, const Analysis& analysis, int index) {
  fold(draft, analysis, index);
  prune(draft.program);
  std::vector<NameId> roots = draft.program.returns;
  if (draft.witness != kNoName) roots.push_back(draft.witness);
  for (const NameId name : draft.program.args) {
    if (is_used(draft.program, name)) roots.push_back(name);
  }
  const Analysis rest(draft.program, analysis.dialect());
  keep_statements(draft, rest, rest.slice(roots));
  drop_unused_inputs(draft);
}

}  // namespace

Edits value_to_input(const Draft& draft, const Analysis& analysis) {
  Edits edits;
  for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
    if (!can_fold(draft.program, analysis, i)) continue;
    edits.emplace_back([&analysis, i](Draft& next) { fold_and_sweep(next, analysis, i); });
    edits.emplace_back([&analysis, i](Draft& next) { fold(next, analysis, i); });
  }
  return edits;
}

}  // namespace conform::reducer
