#pragma once

#include <optional>
#include <vector>

#include "oracle/reducer/pass.h"

namespace conform::reducer {

// One round of the chosen passes' edits to one draft, starting anywhere in the round.
class Agenda {
 public:
  struct Place {
    std::size_t pass = 0;  // In pass_table().
    std::size_t edit = 0;
  };

  // `chosen` has a flag for each pass.
  Agenda(Draft draft, Dialect dialect, std::vector<bool> chosen, Place start);
  Agenda(const Agenda&) = delete;  // The edits refer to the draft and the flow.
  Agenda& operator=(const Agenda&) = delete;

  // The draft with the next edit applied and what that left undefined dropped; nothing at the round's end.
  std::optional<Draft> next();

  // Of the edit that `next` has just applied.
  Place place() const { return {pass_, next_edit_ - 1}; }

 private:
  const Draft draft_;
  const Flow flow_;
  const std::vector<bool> chosen_;
  std::size_t passes_left_;
  std::size_t pass_;
  std::size_t next_edit_;
  Edits edits_;
};

}  // namespace conform::reducer
