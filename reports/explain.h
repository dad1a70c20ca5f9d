#pragma once

#include <string>

#include "engine/eager/reference.h"
#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The reference's run, statement by statement: values, layouts, which names share memory and which write
// each read sees. `traced` was evaluated with a trace. Whole lines.
std::string explain_steps(const Case& program, const Reference& traced);

// The verdict and, for a divergence, each result that differs and the side that the reference supports.
// The judgement's reference has a trace. Whole lines.
std::string explain_verdict(const Case& program, const Judgement& judgement, Dialect dialect);

// The first statement after which a diverging case's runs have parted, found by cutting the program short.
// Each statement tried costs a run on the target. Whole lines.
std::string explain_parting(const Case& program, const Judgement& judgement, Target& target,
                            const JudgeOptions& options = {});

}  // namespace conform
