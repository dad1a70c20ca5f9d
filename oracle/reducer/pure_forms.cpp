// Turns an in-place or `out=` call into the out-of-place call, whose result is then used in place of the
// destination.

#include <fmt/core.h>

#include <algorithm>

#include "engine/compiler/paddle_faults.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

void make_out_of_place(Draft& draft, int index, Statement pure, NameId destination) {
  Case& program = draft.program;
  if (pure.results.empty()) {
    pure.results = {static_cast<NameId>(program.names.size())};
    std::size_t number = program.names.size();
    while (std::ranges::count(program.names, fmt::format("t{}", number)) > 0) ++number;
    program.names.push_back(fmt::format("t{}", number));
  }
  const NameId result = pure.results[0];
  replace_statement(program, index, std::move(pure));
  for (int i = index + 1; i < statement_count(program); ++i)
    rename_uses(statement_at(program, i), [&](NameId name) { return name == destination ? result : name; });
  const bool was_output = std::ranges::count(program.returns, destination) > 0;
  std::ranges::replace(program.returns, destination, result);
  if (draft.witness == destination && was_output) draft.witness = result;
}

}  // namespace

Edits pure_forms(const Draft& draft, const Analysis& analysis) {
  Edits edits;
  for (auto i = static_cast<int>(draft.program.setup.size()); i < statement_count(draft.program); ++i) {
    const Analysis::Action& action = analysis.action(i);
    if (statement_at(draft.program, i).op->unmodelled) continue;
    const std::optional<Statement> pure = out_of_place(statement_at(draft.program, i), analysis.dialect());
    if (!pure || action.changes.size() != 1 || action.raises) continue;
    edits.emplace_back([i, pure, destination = action.changes[0]](Draft& next) {
      make_out_of_place(next, i, *pure, destination);
    });
  }
  return edits;
}

}  // namespace conform::reducer
