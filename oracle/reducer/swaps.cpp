#include "oracle/reducer/swaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/eager/numbers.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Each list has the simplest first. {0} is the tensor that the statement changes or reads, and {1} is another
// of its operands.
constexpr auto kWrites = std::to_array<std::string_view>(
    {"{0}.add_(1)", "{0}.logical_not_()", "{0}.copy_({1})", "{0}.add_({1})", "{0}[0] = 0", "{0}[...] = 0"});
constexpr auto kMetadataWrites = std::to_array<std::string_view>({"{0}.unsqueeze_(0)", "{0}.t_()"});
constexpr auto kViews = std::to_array<std::string_view>(
    {"{0}[:]", "{0}[1:]", "{0}[::2]", "{0}[0]", "{0}[None]", "{0}[:, :1]", "{0}.transpose(0, 1)"});
constexpr auto kPureOps =
    std::to_array<std::string_view>({"{0}.clone()", "{0} * 2", "{0} + {1}", "{0}.sum()"});

std::span<const std::string_view> forms_for(Role role) {
  if (role == Role::Metadata) return kMetadataWrites;
  if (role == Role::View) return kViews;
  return role == Role::Pure ? std::span<const std::string_view>(kPureOps) : kWrites;
}

std::string call_text(Statement statement, std::span<const std::string> names) {
  statement.results.clear();
  return print_statement(statement, names);
}

void swap_one(Draft& draft, const Analysis& analysis, int index, Statement swap) {
  const std::vector<NameId> results = statement_at(draft.program, index).results;
  const std::vector<NameId>& changes = analysis.action(index).changes;
  const auto used = std::ranges::find_if(results, [&](NameId name) { return is_used(draft.program, name); });
  if (changes.empty() && !results.empty()) swap.results = {used == results.end() ? results[0] : *used};
  replace_statement(draft.program, index, std::move(swap));
  if (!changes.empty() && !results.empty()) replace_uses(draft, results[0], changes[0]);
}

}  // namespace

std::vector<Statement> simple_swaps(const Statement& statement, const Analysis::Action& action,
                                    std::vector<std::string> names, bool only_simpler) {
  const std::vector<NameId> operands = operands_of(statement);
  if (operands.empty() || gives_number(statement) || is_directive(statement)) return {};
  const NameId subject = action.changes.empty() ? operands[0] : action.changes[0];
  std::vector<Statement> found;
  for (const std::string_view form :
       forms_for(action.changes.empty() || action.role == Role::Metadata ? action.role : Role::Write)) {
    const bool binary = form.find("{1}") != std::string_view::npos;
    for (const NameId other : binary ? operands : std::vector{subject}) {
      if (binary && (other == subject || takes_numbers(statement))) continue;
      const std::string line = fmt::format(fmt::runtime(form), names[subject], names[other]);
      Statement swap = parse_statement(line, names);
      if (line == call_text(statement, names)) {
        if (only_simpler) return found;
        continue;
      }
      found.push_back(std::move(swap));
    }
  }
  return found;
}

std::vector<int> duplicates_of(const Case& program, const Analysis& analysis, int index) {
  const std::string call = call_text(statement_at(program, index), program.names);
  std::vector<int> duplicates;
  for (int i = 0; i < statement_count(program) && analysis.action(index).role == Role::Pure; ++i) {
    if (i != index && call_text(statement_at(program, i), program.names) == call) duplicates.push_back(i);
  }
  return duplicates;
}

void swap_in(Draft& draft, const Analysis& analysis, int index, const Statement& swap) {
  for (const int duplicate : duplicates_of(draft.program, analysis, index))
    swap_one(draft, analysis, duplicate, swap);
  swap_one(draft, analysis, index, swap);
  draft.swapped = index;
}

}  // namespace conform::reducer
