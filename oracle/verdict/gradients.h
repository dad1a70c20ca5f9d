#pragma once

#include <vector>

#include "oracle/verdict/noise.h"
#include "oracle/verdict/verdict.h"

// The engine knows no gradients, so here the two runs have only each other, and eager mode's own spread.
namespace conform {

// The gradients that both runs have, and that differ where the function has one derivative.
std::vector<Difference> compare_gradients(const Execution& execution, Noise& noise);

// The inputs and outputs that need a gradient, or may be written, in one run only.
std::vector<Difference> compare_autograd(const Execution& execution);

}  // namespace conform
