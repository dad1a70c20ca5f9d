#pragma once

#include "oracle/reducer/pass.h"
#include "oracle/reducer/reducer.h"

namespace conform::reducer {

// What the engine can tell of a candidate at no compile: whether it could still show a case's difference, for
// the same reason.
class Screen {
 public:
  // It refers to the reduction, and follows it as that changes.
  Screen(const Reduction& best, Dialect dialect);

  // The engine's result, if the candidate is worth a compile. If the edit `reshapes`, it mends the draft
  // first.
  std::optional<Reference> pass(Draft& draft, bool reshapes) const;

  // To be called when the reduction has moved on.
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
