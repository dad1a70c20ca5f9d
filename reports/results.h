#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/eager/observation.h"
#include "oracle/verdict/verdict.h"

// How the terminal and the page both speak of a run's results.
namespace conform {

inline constexpr std::size_t kShownErrorBytes = 600;

// "input x", "output 0 (y)", "gradient of x"
std::string tensor_label(const Case& program, Observed tensor);

// "returns", "raises ValueError: ...", "crashes: ..."
std::string ending(const Observation& run);

// What comes before the gradients of a run whose backward raised.
inline constexpr const char* kHadCopiesBeenSaved = "had it saved copies";

// Whether the judgement finds the tensor's dtype, shape or values wrong.
bool has_wrong_contents(const Judgement& judgement, Observed tensor);
bool has_wrong_autograd(const Judgement& judgement, Observed tensor);

// A line for each pair of tensors that share memory, or "none".
std::string sharing(const Case& program, const Observation& run);

// The tensors that either run has. Outputs first, since they are what a reader looks for, and gradients last.
std::vector<Observed> reading_order(const Observation& run, const Observation& other = {});

// Between element i of two arrays of one dtype. NaN equals NaN.
double distance_at(const Array& a, const Array& b, std::int64_t i);

}  // namespace conform
