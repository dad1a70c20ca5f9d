// Simplifies a custom op by removing its results, one of its statements, one of its declared writes or one of
// its arguments.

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
    if (operands.empty() || function.body.empty()) return;
    const std::vector<NameId> results = function.returns.empty() ? std::vector<NameId>() : statement.results;
    replace_statement(
        draft.program, index,
        call_of_custom_op(named_by_definition(std::move(op)), operands, results, draft.program.names));
  };
}

}  // namespace

Edits custom_ops(const Draft& draft, const Analysis& /*analysis*/) {
  using Operands = std::vector<NameId>;
  Edits edits;
  for (int i = 0; i < statement_count(draft.program); ++i) {
    const UnmodelledOp* unmodelled = unmodelled_op(statement_at(draft.program, i));
    if (unmodelled == nullptr || !unmodelled->custom || unmodelled->custom->backward) continue;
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
    for (const NameId name : unmodelled->custom->writes)
      edits.push_back(edit_of(i, [name](CustomOp& op, Operands&) { std::erase(op.writes, name); }));
  }
  return edits;
}

}  // namespace conform::reducer
