#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/eager/observation.h"
#include "engine/program/program.h"

// How the terminal and the page both speak of a run's results.
namespace conform {

inline constexpr std::size_t kShownErrorBytes = 600;

// "input x", "output 0 (y)"
std::string tensor_label(const Case& program, Observed tensor);

// "returns", "raises ValueError: ...", "crashes: ..."
std::string ending(const Observation& run);

// A line for each pair of tensors that share memory, or "none".
std::string sharing(const Case& program, const Observation& run);

// The tensors that either run has. Outputs first, since they are what a reader looks for.
std::vector<Observed> reading_order(const Observation& run, const Observation& other = {});

// Between element i of two arrays of one dtype. NaN equals NaN.
double distance_at(const Array& a, const Array& b, std::int64_t i);

}  // namespace conform
