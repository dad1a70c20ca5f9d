#pragma once

#include <string>
#include <vector>

#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/causes/blame.h"

namespace conform {

// A divergence as Markdown, ready to paste into the framework's bug template. For `builtin` it gives the
// command that replays `case.json`. `analysis` is more Markdown for the description.
std::string bug_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                       const std::vector<StageResult>& stages = {}, const std::string& analysis = {});

}  // namespace conform
