// Replaces a statement, of the setup too, by what it computed: its results become inputs, and its write to an
// input becomes that input's data.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

void fold(Draft& draft, const Flow& flow, int index) {
  Case& program = draft.program;
  const std::vector<NameId> results = statement_at(program, index).results;
  const std::vector<NameId>& changes = flow.action(index).changes;
  std::vector<bool> kept(statement_count(program), true);
  kept[index] = false;
  keep_statements(draft, flow, kept);
  for (const NameId name : changes) {
    if (Array* value = input_value(program, name)) *value = *flow.after(index, name);
  }
  if (!changes.empty()) return;
  for (const NameId name : results) add_input(program, name, *flow.after(index, name));
}

// What only fed the statement goes with it.
void fold_and_sweep(Draft& draft, const Flow& flow, int index) {
  fold(draft, flow, index);
  prune(draft.program);
  std::vector<NameId> roots = draft.program.returns;
  if (draft.witness != kNoName) roots.push_back(draft.witness);
  for (const NameId name : draft.program.args) {
    if (is_used(draft.program, name)) roots.push_back(name);
  }
  const Flow rest(draft.program, flow.dialect());
  keep_statements(draft, rest, rest.slice(draft.program, roots));
  drop_unused_inputs(draft);
}

}  // namespace

Edits value_to_input(const Draft& draft, const Flow& flow) {
  Edits edits;
  for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
    const auto known = [&](NameId name) { return flow.after(i, name) != nullptr; };
    const std::vector<NameId>& changes = flow.action(i).changes;
    const std::vector<NameId>& made = changes.empty() ? statement_at(draft.program, i).results : changes;
    if (made.empty() || !std::ranges::all_of(made, known)) continue;
    edits.emplace_back([&flow, i](Draft& next) { fold_and_sweep(next, flow, i); });
    edits.emplace_back([&flow, i](Draft& next) { fold(next, flow, i); });
  }
  return edits;
}

}  // namespace conform::reducer
