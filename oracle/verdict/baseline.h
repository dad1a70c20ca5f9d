#pragma once

#include <utility>
#include <vector>

#include "oracle/verdict/verdict.h"

namespace conform {

// If the target has a baseline, judges the diverging cases on that, and takes out of their judgements what it
// gets wrong too. One of which nothing is left becomes `inherited`. `options` are those of the judgements.
void ask_baseline(std::vector<std::pair<const Case*, Judgement*>> cases, Target& target,
                  const JudgeOptions& options);

}  // namespace conform
