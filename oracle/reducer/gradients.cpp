// Removes what has to do with gradients: the backward pass, the statements after the call, or one
// input's `requires_grad`.

#include "oracle/reducer/editing.h"

namespace conform::reducer {

Edits gradients(const Draft& draft, const Analysis& /*analysis*/) {
  if (!has_gradients(draft.program) && draft.program.after.empty()) return {};
  Edits edits = {[](Draft& next) { next.program.backward = false; },
                 [](Draft& next) { next.program.after.clear(); }};
  for (std::size_t i = 0; i < draft.program.inputs.size(); ++i)
    edits.emplace_back([i](Draft& next) { next.program.inputs[i].requires_grad = false; });
  return edits;
}

}  // namespace conform::reducer
