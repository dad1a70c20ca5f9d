// Swaps an op for a plainer one that does the same kind of thing. The driver refuses a swap if the new
// statement goes wrong on its own, since that is a bug of its own.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Plainest first. {0} is the tensor that the statement changes or takes, and {1} another of its operands.
constexpr auto kWrites = std::to_array<std::string_view>(
    {"{0}.add_(1)", "{0}.logical_not_()", "{0}.copy_({1})", "{0}.add_({1})", "{0}[0] = 0", "{0}[...] = 0"});
constexpr auto kMetadataWrites = std::to_array<std::string_view>({"{0}.unsqueeze_(0)", "{0}.t_()"});
constexpr auto kViews = std::to_array<std::string_view>(
    {"{0}[:]", "{0}[1:]", "{0}[::2]", "{0}[0]", "{0}[None]", "{0}.transpose(0, 1)"});
constexpr auto kPureOps =
    std::to_array<std::string_view>({"{0}.clone()", "{0} * 2", "{0} + {1}", "{0}.sum()"});

std::span<const std::string_view> forms_for(Role role) {
  if (role == Role::Metadata) return kMetadataWrites;
  if (role == Role::View) return kViews;
  return role == Role::Pure ? std::span<const std::string_view>(kPureOps) : kWrites;
}

// The plainer statements that could stand in a statement's place: those listed before it.
std::vector<Statement> plainer(const Statement& statement, const Flow::Action& action,
                               std::vector<std::string> names) {
  const std::vector<NameId> operands = operands_of(statement);
  if (operands.empty()) return {};
  const NameId subject = action.changes.empty() ? operands[0] : action.changes[0];
  std::vector<Statement> found;
  for (const std::string_view form :
       forms_for(action.changes.empty() || action.role == Role::Metadata ? action.role : Role::Write)) {
    const bool binary = form.find("{1}") != std::string_view::npos;
    for (const NameId other : binary ? operands : std::vector{subject}) {
      if (binary && other == subject) continue;
      const std::string line = fmt::format(fmt::runtime(form), names[subject], names[other]);
      Statement swap = parse_statement(line, names);
      if (line ==
          print_statement({statement.op, statement.form, statement.spelling, statement.args, statement.out},
                          names)) {
        return found;
      }
      found.push_back(std::move(swap));
    }
  }
  return found;
}

void swap_in(Draft& draft, const Flow& flow, int index, Statement swap) {
  const std::vector<NameId> results = statement_at(draft.program, index).results;
  const std::vector<NameId>& changes = flow.action(index).changes;
  const auto used = std::ranges::find_if(results, [&](NameId name) { return is_used(draft.program, name); });
  if (changes.empty() && !results.empty()) swap.results = {used == results.end() ? results[0] : *used};
  statement_at(draft.program, index) = std::move(swap);
  if (!changes.empty() && !results.empty()) replace_uses(draft, results[0], changes[0]);
  draft.swapped = index;
}

}  // namespace

Edits simpler_ops(const Draft& draft, const Flow& flow) {
  const Case& program = draft.program;
  Edits edits;
  if (statement_count(program) == 1 && program.warmup.empty()) return edits;
  for (int i = 0; i < statement_count(program); ++i) {
    if (flow.action(i).raises) continue;
    for (Statement& swap : plainer(statement_at(program, i), flow.action(i), program.names)) {
      edits.emplace_back([&flow, i, swap = std::move(swap)](Draft& next) { swap_in(next, flow, i, swap); });
    }
  }
  return edits;
}

}  // namespace conform::reducer
