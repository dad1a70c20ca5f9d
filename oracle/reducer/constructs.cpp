// Removes each construct as a whole, and then each setting of the calls and each hook between them.

#include <algorithm>

#include "oracle/reducer/pass.h"

namespace conform::reducer {

Edits constructs(const Draft& draft, const Analysis& /*analysis*/) {
  const Case& program = draft.program;
  Edits edits;
  for (const ConstructRecord& record : construct_table()) {
    const auto holds = [&](const Condition& condition) { return condition.holds(program); };
    if (record.remove != nullptr && (record.is_in(program) || std::ranges::any_of(record.conditions, holds)))
      edits.emplace_back([&record](Draft& next) { record.remove(next.program); });
  }
  if (program.settings.autocast)
    edits.emplace_back([](Draft& next) { next.program.settings.autocast.reset(); });
  if (program.settings.exact_casts)
    edits.emplace_back([](Draft& next) { next.program.settings.exact_casts = false; });
  if (program.settings.memory_budget)
    edits.emplace_back([](Draft& next) { next.program.settings.memory_budget.reset(); });
  if (program.settings.catches)
    edits.emplace_back([](Draft& next) { next.program.settings.catches = false; });
  for (auto at = std::ssize(program.between) - 1; at >= 0; --at) {
    edits.emplace_back([at](Draft& next) { next.program.between.erase(next.program.between.begin() + at); });
  }
  return edits;
}

}  // namespace conform::reducer
