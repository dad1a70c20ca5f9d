#pragma once

#include "engine/support/messages.h"
#include "oracle/reducer/reducer.h"

// Finds the part of a compiler that has a bug, by leaving parts out.
namespace conform {

// Whether the difference is gone with those options. Other tensors may still differ, by other bugs. An error
// in its place cures nothing.
bool is_cured(const Reduction& reduction, Target& target, const JudgeOptions& options);

// The earliest stage, from the target's own back, in which the case shows its difference; empty for a target
// without stages. The reduction gets the judgement of that stage. This and the next add to its runs.
std::string earliest_stage(Reduction& reduction, Target& target, JudgeOptions options);

// The passes of `options.run.stage` without any one of which the difference is gone.
Words blamed_passes(Reduction& reduction, Target& target, const JudgeOptions& options,
                    const TimeLimit& limit);

// The verdict on a case with only the first stages of the compiler.
struct StageResult {
  std::string stage;  // One of TargetInfo::stages.
  Judgement judgement;
};

// Judges the case on each stage but the target's own, whose judgement is given: for PyTorch, the backends
// that its bug template asks about.
std::vector<StageResult> judge_stages(const Case& program, const Judgement& on_own_stage, Target& target,
                                      JudgeOptions options = {});

}  // namespace conform
