#pragma once

#include "oracle/causes/pattern.h"
#include "oracle/reducer/reducer.h"

// Finds the part of a compiler that has a bug, by leaving parts out. Each experiment is added to the
// reduction's runs.
namespace conform {

// Judges the case alone, and takes that judgement if it shows the same symptom.
bool shows_again(Reduction& reduction, Target& target, const JudgeOptions& options);

// The earliest stage, from `options.run.stage` back, in which the case shows its symptom. The reduction gets
// the judgement of that stage. Empty for a target without stages.
std::string earliest_stage(Reduction& reduction, Target& target, JudgeOptions options);

// The passes of `options.run.stage` without any one of which the symptom is gone.
Words blamed_passes(Reduction& reduction, Target& target, const ReduceOptions& options);

}  // namespace conform
