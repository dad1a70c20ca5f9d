#pragma once

#include <string>
#include <vector>

#include "engine/targets/python_source.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The part of a repro that observes a run and compares two of them.
struct ReproChecks {
  std::string helpers;  // Definitions, each followed by two blank lines.
  // A dict expression, evaluated after the call. The call's result is in `result`.
  std::string results;
  std::string assertions;  // Lines, not indented, that compare the dicts `static` and `eager`.
  bool compares_values = false;
  bool default_tolerances = true;  // Those of torch.testing.assert_close, or of Paddle's own tests.
};

// The checks cover what differs in the judgement. If one of its runs did not return, or it is not a
// divergence, they cover everything that has a defined value, and also strides if the case or its record asks
// for them.
ReproChecks repro_checks(const Case& program, const PythonSource& source, const FrameworkTarget& target,
                         const Judgement& judgement);

}  // namespace conform
