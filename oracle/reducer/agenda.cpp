#include "oracle/reducer/agenda.h"

#include "oracle/reducer/editing.h"

namespace conform::reducer {

Agenda::Agenda(Draft draft, Dialect dialect, Place start, std::size_t last_pass)
    : draft_(std::move(draft)),
      analysis_(draft_.program, dialect, true),
      last_pass_(last_pass),
      next_(start) {}

std::optional<Draft> Agenda::next() {
  while (true) {
    while (next_.edit < edits_.size()) {
      Draft draft = draft_;
      draft.raises = -1;
      edits_[next_.edit++](draft);
      const int statements = statement_count(draft.program);
      prune(draft.program);
      if (draft.swapped < 0 || statement_count(draft.program) == statements) return draft;
    }
    if (next_.pass == last_pass_) return std::nullopt;
    next_ = {.pass = next_.pass + 1};
    edits_ = propose();
  }
}

}  // namespace conform::reducer
