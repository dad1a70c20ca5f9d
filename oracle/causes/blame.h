#pragma once

#include "engine/support/messages.h"
#include "oracle/reducer/reducer.h"

// Finds the part of a compiler that has a bug, by switching parts off.
namespace conform {

// Whether the difference disappears with these options. Other tensors may still differ because of other bugs.
// If an error takes its place, that doesn't count as cured.
bool is_cured(const Reduction& reduction, Target& target, const JudgeOptions& options);

// Goes back from the target's own stage, and returns the earliest one in which the case still shows its
// difference. It is empty for a target without stages. The reduction gets that stage's judgement. This
// function and the next add their compiles to `reduction.runs`.
std::string earliest_stage(Reduction& reduction, Target& target, JudgeOptions options);

// The passes of `options.run.stage` for which switching that one pass off makes the difference disappear.
Words blamed_passes(Reduction& reduction, Target& target, const JudgeOptions& options,
                    const TimeLimit& limit);

// The verdict on a case with only the first stages of the compiler.
struct StageResult {
  std::string stage;  // One of TargetInfo::stages.
  Judgement judgement;
};

// Judges the case on each stage except the target's own, whose judgement is passed in. For PyTorch these are
// the backends that its bug report template asks about.
std::vector<StageResult> judge_stages(const Case& program, const Judgement& on_own_stage, Target& target,
                                      JudgeOptions options = {});

}  // namespace conform
