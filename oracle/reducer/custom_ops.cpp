// Simplifies a custom op by removing its results, or one of its statements, declared writes, arguments or
// transforms.

#include <algorithm>

#include "engine/program/parser.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Makes an edit that calls change(op, operands) on a copy of the custom op and on the operands of its call.
template <class Change>
Edit edit_of(int index, Change change) {
  return [=](Draft& draft) {
    const Statement& statement = statement_at(draft.program, index);
    CustomOp op = *unmodelled_op(statement)->custom;
    std::vector<NameId> operands = operands_of(statement);
    change(op, operands);
    Case& function = op.function;
    for (const NameId name : function.args) function.inputs.push_back({name});
    prune(function);
    function.inputs.clear();
    if (operands.empty() || function.body.empty() || (!op.is_opaque() && function.returns.empty())) return;
    const std::vector<NameId> results = function.returns.empty() ? std::vector<NameId>() : statement.results;
    replace_statement(
        draft.program, index,
        call_of_custom_op(named_by_definition(std::move(op)), operands, results, draft.program.names));
  };
}

// Makes the users of a statement's first result use another tensor, and removes the statement.
void skip_statement(Case& function, int at, NameId other) {
  const NameId result = function.body[at].results[0];
  erase_statement(function, at);
  for (Statement& user : function.body)
    rename_uses(user, [&](NameId name) { return name == result ? other : name; });
  std::ranges::replace(function.returns, result, other);
}

}  // namespace

Edits custom_ops(const Draft& draft, const Analysis& /*analysis*/) {
  using Operands = std::vector<NameId>;
  Edits edits;
  for (int i = 0; i < statement_count(draft.program); ++i) {
    const UnmodelledOp* unmodelled = unmodelled_op(statement_at(draft.program, i));
    // A module keeps its definition, because hooks refer to it.
    if (unmodelled == nullptr || !unmodelled->custom || unmodelled->custom->backward ||
        unmodelled->custom->is_module)
      continue;
    const Case& function = unmodelled->custom->function;
    if (!function.returns.empty())
      edits.push_back(edit_of(i, [](CustomOp& op, Operands&) { op.function.returns.clear(); }));
    for (auto at = std::ssize(function.args) - 1; at >= 0; --at) {
      edits.push_back(edit_of(i, [at](CustomOp& op, Operands& operands) {
        std::erase(op.writes, op.function.args[at]);
        op.function.args.erase(op.function.args.begin() + at);
        operands.erase(operands.begin() + at);
      }));
    }
    for (int at = static_cast<int>(function.body.size()) - 1; at >= 0; --at)
      edits.push_back(edit_of(i, [at](CustomOp& op, Operands&) { erase_statement(op.function, at); }));
    for (int at = static_cast<int>(function.body.size()) - 1; at >= 0; --at) {
      if (function.body[at].results.empty() || unmodelled->custom->is_opaque()) continue;
      for (const NameId operand : operands_of(function.body[at]))
        edits.push_back(
            edit_of(i, [at, operand](CustomOp& op, Operands&) { skip_statement(op.function, at, operand); }));
    }
    const std::ptrdiff_t transforms = std::ssize(unmodelled->custom->transforms);
    for (std::ptrdiff_t at = 0; at < transforms && transforms > 1; ++at)
      edits.push_back(
          edit_of(i, [at](CustomOp& op, Operands&) { op.transforms.erase(op.transforms.begin() + at); }));
    for (const NameId name : unmodelled->custom->writes)
      edits.push_back(edit_of(i, [name](CustomOp& op, Operands&) { std::erase(op.writes, name); }));
  }
  return edits;
}

}  // namespace conform::reducer
