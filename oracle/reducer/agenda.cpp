#include "oracle/reducer/agenda.h"

#include "oracle/reducer/editing.h"

namespace conform::reducer {

// The first pass comes up again at the end, for its edits before the start.
Agenda::Agenda(Draft draft, Dialect dialect, std::vector<bool> chosen, Place start)
    : draft_(std::move(draft)),
      flow_(draft_.program, dialect, true),
      chosen_(std::move(chosen)),
      passes_left_(chosen_.size()),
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
    pass_ = (pass_ + 1) % chosen_.size();
    next_edit_ = 0;
    edits_ = chosen_[pass_] ? pass_table()[pass_].propose(draft_, flow_) : Edits{};
  }
}

}  // namespace conform::reducer
