#pragma once

#include <vector>

#include "oracle/verdict/noise.h"
#include "oracle/verdict/verdict.h"

// The engine computes no gradients. These functions compare the compiled run with the eager run, and take the
// tolerance from eager runs on slightly perturbed inputs (Execution::spreads).
namespace conform {

// The gradients that both runs have and that differ, ignoring elements where the derivative is not well
// defined.
std::vector<Difference> compare_gradients(const Execution& execution, Noise& noise);

// The inputs and outputs that require a gradient, or may be written in place, in only one of the runs.
std::vector<Difference> compare_autograd(const Execution& execution);

}  // namespace conform
