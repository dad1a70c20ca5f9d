// Removes statements: first all that can't affect the difference, then ever shorter runs of consecutive ones.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Keeps only the statements that affect the roots, and returns only the roots.
Edit slice_to(const Analysis& analysis, const std::vector<NameId>& roots) {
  return [&analysis, roots](Draft& draft) {
    const std::vector<bool> kept = analysis.slice(roots);
    std::erase_if(draft.program.returns, [&](NameId name) { return std::ranges::count(roots, name) == 0; });
    keep_statements(draft, analysis, kept);
    drop_unused_inputs(draft);
  };
}

}  // namespace

Edits statements(const Draft& draft, const Analysis& analysis) {
  const Case& program = draft.program;
  const int count = statement_count(program);
  std::vector<NameId> roots;
  if (draft.witness != kNoName) roots.push_back(draft.witness);
  for (int i = 0; i < count; ++i) {
    const std::vector<NameId>& results = statement_at(program, i).results;
    if (analysis.action(i).raises) roots.insert(roots.end(), results.begin(), results.end());
  }
  Edits edits = {slice_to(analysis, roots)};

  roots = program.returns;
  for (const Input& input : program.inputs) roots.push_back(input.name);
  edits.push_back(slice_to(analysis, roots));

  for (int length = std::max(count / 2, 1); length >= 1; length /= 2) {
    for (int end = count; end > 0; end -= length) {
      edits.emplace_back([&analysis, count, end, length](Draft& next) {
        std::vector<bool> kept(count, true);
        std::fill(kept.begin() + std::max(end - length, 0), kept.begin() + end, false);
        keep_statements(next, analysis, kept);
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
