#pragma once

#include <optional>
#include <vector>

#include "oracle/causes/pattern.h"
#include "oracle/verdict/pack.h"

namespace conform {

// A case with what the engine can tell of it, worked out once.
struct Study {
  Study(const Case& original, Dialect dialect);

  // The statements of the body that can bear on an input or output, numbered as in Difference; for -1, none.
  std::vector<bool> bearing_on(int tensor) const;

  Case program;  // In single assignment.
  Flow flow;
  Pattern sketch;
};

// The case without one of the suspects, or nothing if it is not defined without any. If that still diverges,
// the program has a second bug.
std::optional<Trial> peeled(const Study& study, const std::vector<int>& suspects);

}  // namespace conform
