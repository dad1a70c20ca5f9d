#pragma once

#include "oracle/reducer/pass.h"
#include "oracle/reducer/reducer.h"

namespace conform::reducer {

// Uses the engine to reject, without a compile, the candidates that can't show the case's difference or could
// only show it for another reason.
class Screen {
 public:
  // Keeps a reference to `best`. Call `update` whenever that changes.
  Screen(const Reduction& best, Dialect dialect);

  // Returns the engine's result if the candidate is worth compiling. With `changes_shapes`, the draft is
  // repaired first.
  std::optional<Reference> pass(Draft& draft, bool changes_shapes) const;

  void update();

 private:
  bool has_witness(const Draft& draft) const;
  bool ends_alike(const Reference& reference) const;
  bool could_show(const Draft& draft, const Reference& reference) const;

  const Reduction& best_;
  Dialect dialect_;
  bool illegal_is_used_;
  bool has_empty_;
};

}  // namespace conform::reducer
