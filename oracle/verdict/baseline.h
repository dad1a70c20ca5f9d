#pragma once

#include <utility>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// If the target has a baseline, runs the diverging cases on it and removes from their judgements every
// difference that the baseline has too. A case with no difference left gets the verdict `inherited`.
// `options` must be the ones that the judgements were made with.
void subtract_baseline(std::vector<std::pair<const Case*, Judgement*>> cases, Target& target,
                       const JudgeOptions& options);

// With `options.reach`, compiles the case on the target's baseline too, and sets `execution.reached`.
void compare_code(const Case& program, const Reference& reference, Execution& execution, Target& target,
                  const JudgeOptions& options);

}  // namespace conform
