#include "oracle/reducer/agenda.h"

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// An edit in a block may leave a name assigned twice. An Analysis would rename it, and then have names that
// the draft lacks.
void restore_single_assignment(Draft& draft) {
  Case& program = draft.program;
  const auto output = std::ranges::find(program.returns, draft.witness) - program.returns.begin();
  program = single_assignment(std::move(program));
  if (output == std::ssize(program.returns) || program.returns[output] == draft.witness) return;
  // If the old name was also an input, either that input or the output may be the tensor that differs.
  draft.witness = input_value(program, draft.witness) == nullptr ? program.returns[output] : kNoName;
}

}  // namespace

Agenda::Agenda(Draft draft, Dialect dialect, Place start, std::size_t last_pass)
    : draft_(std::move(draft)),
      analysis_(draft_.program, dialect, true),
      last_pass_(last_pass),
      has_long_list_(std::ranges::any_of(draft_.program.inputs, needs_long_list, &Input::value)),
      next_(start) {}

std::optional<Draft> Agenda::next() {
  while (true) {
    while (next_.edit < edits_.size()) {
      Draft draft = draft_;
      draft.raises = -1;
      edits_[next_.edit++](draft);
      const int statements = statement_count(draft.program);
      prune(draft.program);
      restore_single_assignment(draft);
      for (Input& input : draft.program.inputs) {
        if (!has_long_list_) input.value = without_long_list(std::move(input.value));
      }
      if (draft.swapped < 0 || statement_count(draft.program) == statements) return draft;
    }
    if (next_.pass == last_pass_) return std::nullopt;
    next_ = {.pass = next_.pass + 1};
    edits_ = propose();
  }
}

}  // namespace conform::reducer
