#pragma once

#include <string>

#include "engine/eager/reference.h"
#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The reference engine's run, statement by statement: values, layouts, which names share memory and which
// write each read sees. `traced` must have been evaluated with a trace. Whole lines.
std::string explain_steps(const Case& program, const Reference& traced);

// The verdict and, for a divergence, each result that differs and which run the reference engine agrees with.
// The judgement's reference must have a trace. Whole lines.
std::string explain_verdict(const Case& program, const Judgement& judgement, Dialect dialect);

// Finds the first statement at which the two runs diverge, by bisecting the prefixes of the program. A
// program of n statements costs at most about 2 log n runs on the target. Whole lines.
std::string explain_first_divergence(const Case& program, const Judgement& judgement, Target& target,
                                     const JudgeOptions& options = {});

}  // namespace conform
