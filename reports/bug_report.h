#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/causes/blame.h"

namespace conform {

// A bug report in Markdown, ready to paste into the issue form of the project that owns `blamed_stage`. If no
// stage is given, it is taken from `stages`. For `builtin`, which has no script, the report gives the command
// that replays `case.json`. `analysis` is extra Markdown for the description.
std::string bug_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                       const std::vector<StageResult>& stages = {}, const std::string& analysis = {},
                       const std::string& blamed_stage = {});

}  // namespace conform
