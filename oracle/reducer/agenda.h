#pragma once

#include <optional>

#include "oracle/reducer/pass.h"

namespace conform::reducer {

// Iterates over the edits that the passes propose for one draft, in order.
class Agenda {
 public:
  struct Place {
    std::size_t pass = 0;  // An index into pass_table(). It keeps counting up in later rounds.
    std::size_t edit = 0;
  };

  Agenda(Draft draft, Dialect dialect, Place start, std::size_t last_pass);
  Agenda(const Agenda&) = delete;  // The edits refer to the draft and the analysis.
  Agenda& operator=(const Agenda&) = delete;

  // Returns a copy of the draft with the next edit applied, and without the statements that the edit left
  // undefined. Returns nothing when no edit is left.
  std::optional<Draft> next();

  // The place of the edit that `next` has just applied.
  Place place() const { return {next_.pass, next_.edit - 1}; }

 private:
  Edits propose() const { return pass_table()[next_.pass % pass_table().size()].propose(draft_, analysis_); }

  const Draft draft_;
  const Analysis analysis_;
  const std::size_t last_pass_;
  const bool has_long_list_;  // If the draft has none, no edit may add one.
  Place next_;
  Edits edits_ = propose();
};

}  // namespace conform::reducer
