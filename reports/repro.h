#pragma once

#include <string>

#include "engine/program/program.h"
#include "engine/targets/target.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// Whether the target is a framework, for which a Python script can be written. `builtin` is not.
bool has_repro(const TargetInfo& target);

// A standalone script that runs the case eagerly and compiled and prints both results. It exits 1 if they
// differ, 0 if not, and 125 if it could not tell. It compares only what differs in the judgement. For a
// judgement that is not a divergence, such as `Judgement{}`, it compares everything.
//
// Of `target`, only the name, the device and `custom` are needed, so the target need not have been started.
// Throws Unsupported if the framework lacks one of the ops, and std::invalid_argument unless
// has_repro(target).
std::string repro_script(Case program, const TargetInfo& target, Judgement judgement);

}  // namespace conform
