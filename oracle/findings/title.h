#pragma once

#include <string>

#include "oracle/verdict/verdict.h"

namespace conform {

// A divergence as one sentence that a maintainer could file: "flip of x, then an indexed write to x, leaves
// wrong values in x".
std::string title_of(const Case& program, const Judgement& judgement, Dialect dialect);

}  // namespace conform
