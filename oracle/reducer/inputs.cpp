// Removes inputs that nothing uses, and replaces tensor operands with the number 2.

#include "oracle/reducer/editing.h"

namespace conform::reducer {

Edits inputs(const Draft& draft, const Analysis& /*analysis*/) {
  const Case& program = draft.program;
  Edits edits = {drop_unused_inputs};
  for (const Input& input : program.inputs) {
    edits.emplace_back([name = input.name](Draft& next) {
      std::erase_if(next.program.inputs, [&](const Input& other) { return other.name == name; });
    });
  }
  for (int i = 0; i < statement_count(program); ++i) {
    const Statement& statement = statement_at(program, i);
    for (std::size_t at = 1; at < statement.args.size(); ++at) {
      if (!statement.args[at].is(Arg::Kind::Name)) continue;
      if (statement.op->parameters[at].type != Parameter::Type::Operand) continue;
      edits.emplace_back([i, at](Draft& next) {
        Arg& arg = statement_at(next.program, i).args[at];
        arg = {.kind = Arg::Kind::Int, .by_keyword = arg.by_keyword, .integer = 2};
        drop_unused_inputs(next);
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
