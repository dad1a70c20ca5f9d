#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/causes/blame.h"

namespace conform {

// A bug report in Markdown, ready to paste into the framework's issue form. For `builtin`, which has no
// script, it gives the command that replays `case.json`. `analysis` is extra Markdown for the description.
std::string bug_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                       const std::vector<StageResult>& stages = {}, const std::string& analysis = {});

}  // namespace conform
