#pragma once

#include <string>
#include <vector>

#include "engine/targets/python_source.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The part of a repro that observes a run and compares two of them.
struct ReproChecks {
  std::string helpers;     // Definitions, each followed by two blank lines.
  std::string results;     // A dict, evaluated after the call, whose own result is in `result`.
  std::string assertions;  // Lines, not indented, that compare the dicts `static` and `eager`.
  bool compares_values = false;
  bool default_tolerances = true;  // Those of torch.testing.assert_close, or of Paddle's own tests.
};

// Observes what differs in the judgement. If its runs did not both return, or it is no divergence,
// observes everything that has a defined value, and strides if the case or its record asks for them.
ReproChecks repro_checks(const Case& program, const PythonSource& source, const FrameworkTarget& target,
                         const Judgement& judgement);

}  // namespace conform
