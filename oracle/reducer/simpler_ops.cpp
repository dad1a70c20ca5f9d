// Replaces an op with a simpler one of the same role. The driver rejects the swap if the new statement goes
// wrong by itself, since that is a different bug.

#include "oracle/reducer/swaps.h"

namespace conform::reducer {

Edits simpler_ops(const Draft& draft, const Analysis& analysis) {
  const Case& program = draft.program;
  Edits edits;
  if (statement_count(program) == 1 && program.warmup.empty()) return edits;
  for (int i = 0; i < statement_count(program); ++i) {
    if (analysis.action(i).raises) continue;
    for (Statement& swap : simple_swaps(statement_at(program, i), analysis.action(i), program.names, true)) {
      edits.emplace_back(
          [&analysis, i, swap = std::move(swap)](Draft& next) { swap_in(next, analysis, i, swap); });
    }
  }
  return edits;
}

}  // namespace conform::reducer
