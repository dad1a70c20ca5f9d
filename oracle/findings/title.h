#pragma once

#include <string>

#include "oracle/verdict/verdict.h"

namespace conform {

// The title of a diverging case. It is the case's `about` note if it has one. Otherwise it is generated from
// the program and the difference: "flip of x, then an indexed write to x, leaves wrong values in x".
std::string title_of(const Case& program, const Judgement& judgement, Dialect dialect);

}  // namespace conform
