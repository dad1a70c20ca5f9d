#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// The verdict on the same case with only the first stages of the compiler.
struct StageResult {
  std::string stage;  // One of TargetInfo::stages.
  Judgement judgement;
};

// Judges the case once for each of the target's stages: for PyTorch, the backends that its bug template
// asks about. Each costs a compile, but for the target's own if that is given. Empty for a target without
// stages.
std::vector<StageResult> judge_stages(const Case& program, Target& target, JudgeOptions options = {},
                                      const Judgement* on_own_stage = nullptr);

// A divergence as Markdown, ready to paste into the framework's bug template. For `builtin` it gives the
// command that replays `case.json`. `analysis` is more Markdown for the description.
std::string bug_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                       const std::vector<StageResult>& stages = {}, const std::string& analysis = {});

}  // namespace conform
