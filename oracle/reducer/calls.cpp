// Simplifies how the function is called: no dynamic shapes, one thread, ordinary arguments
// in place of state, fewer warm-up calls, and warm-up calls with the same arguments as the last call.

#include "oracle/reducer/editing.h"

namespace conform::reducer {

Edits calls(const Draft& draft, const Analysis& /*analysis*/) {
  const Case& program = draft.program;
  Edits edits = {[](Draft& next) { next.program.warmup.clear(); },
                 [](Draft& next) { next.program.dynamic = false; }};
  if (program.threads > 1) edits.emplace_back([](Draft& next) { next.program.threads = 1; });
  for (const auto& entry : program.state)
    edits.emplace_back([name = entry.first](Draft& next) { next.program.state.erase(name); });
  for (int call = 0; call < std::ssize(program.warmup); ++call) {
    edits.emplace_back(
        [call](Draft& next) { next.program.warmup.erase(next.program.warmup.begin() + call); });
    for (int i = 0; i < std::ssize(program.args); ++i) {
      edits.emplace_back([call, i](Draft& next) { next.program.warmup[call][i] = next.program.args[i]; });
    }
  }
  return edits;
}

}  // namespace conform::reducer
