#pragma once

#include <string>

#include "oracle/verdict/verdict.h"

// Applies the rules with which a target file limits what its runtime promises.
namespace conform {

// Returns `actual` without the differences from `expected` that the rules allow: a replaced dtype is cast
// back, and an element that is within the tolerance gets the expected value.
Array without_allowed_differences(const Array& expected, Array actual, const Rules& rules);

// For a judgement that diverges: the name of the rule by which the target doesn't promise to match eager mode
// on this case, or an empty string.
std::string unpromised_divergence(const Case& program, const Judgement& judgement, const TargetInfo& target);

}  // namespace conform
