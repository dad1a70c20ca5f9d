// Replaces a variable that holds a Python number with a constant.

#include "engine/eager/numbers.h"
#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

Edit write_constant(NameId name, const Array& value) {
  return [name, constant = constant_in(value)](Draft& draft) {
    const auto replace = [&](Arg& arg) {
      if (arg.name() != name) return;
      const bool by_keyword = arg.by_keyword;
      arg = constant;
      arg.by_keyword = by_keyword;
    };
    for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
      Statement& statement = statement_at(draft.program, i);
      for_each_name(statement.args, replace);
      for (Clause& clause : statement.clauses) for_each_name(clause.args, replace);
      if (gives_number(statement) && statement.results == std::vector{name})
        erase_statement(draft.program, i);
    }
    drop_unused_inputs(draft);
  };
}

}  // namespace

Edits numbers(const Draft& draft, const Analysis& analysis) {
  Edits edits;
  for (int i = statement_count(draft.program) - 1; i >= 0; --i) {
    for (const NameId name : statement_at(draft.program, i).results) {
      const Array* value = analysis.after(i, name);
      if (value != nullptr && analysis.is_number(name)) edits.push_back(write_constant(name, *value));
    }
  }
  for (const Input& input : draft.program.inputs) {
    if (input.is_number) edits.push_back(write_constant(input.name, input.value));
  }
  return edits;
}

}  // namespace conform::reducer
