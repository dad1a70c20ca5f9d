#include "oracle/reducer/agenda.h"

#include "oracle/reducer/editing.h"

namespace conform::reducer {

// The first pass comes up again at the end, for its edits before the start.
Agenda::Agenda(Draft draft, Dialect dialect, bool only_cuts, Place start)
    : draft_(std::move(draft)),
      flow_(draft_.program, dialect, true),
      passes_(only_cuts ? first_polishing_pass() : pass_table().size()),
      passes_left_(passes_),
      pass_(start.pass),
      next_edit_(start.edit),
      edits_(pass_table()[pass_].propose(draft_, flow_)) {}

std::optional<Draft> Agenda::next() {
  while (true) {
    while (next_edit_ < edits_.size()) {
      Draft draft = draft_;
      edits_[next_edit_++](draft);
      const int statements = statement_count(draft.program);
      prune(draft.program);
      if (draft.swapped < 0 || statement_count(draft.program) == statements) return draft;
    }
    if (passes_left_ == 0) return std::nullopt;
    --passes_left_;
    pass_ = (pass_ + 1) % passes_;
    next_edit_ = 0;
    edits_ = pass_table()[pass_].propose(draft_, flow_);
  }
}

}  // namespace conform::reducer
