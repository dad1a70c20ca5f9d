#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/eager/observation.h"
#include "oracle/verdict/verdict.h"

// Descriptions of a run's results, shared by the terminal and the HTML page.
namespace conform {

inline constexpr std::size_t kShownErrorBytes = 600;

// "input x", "output 0 (y)", "gradient of x"
std::string tensor_label(const Case& program, Observed tensor);

// "returns", "raises ValueError: ...", "crashes: ..."
std::string ending(const Observation& run);

// Eager mode's backward raises if a tensor that it saved has been modified. The gradients shown for such a
// run are hypothetical, and carry this remark.
inline constexpr const char* kIfCopiesWereSaved = "if autograd had saved copies of the modified tensors";

// Whether this kind of difference is in a tensor's shape, dtype or values.
constexpr bool is_about_contents(Kind kind) {
  return kind == Kind::Shape || kind == Kind::DType || kind == Kind::Value || kind == Kind::Mutation;
}

// Whether it is only in how tensors lie in memory: which of them share memory, or their strides.
constexpr bool is_about_memory_layout(Kind kind) { return kind == Kind::Alias || kind == Kind::Stride; }

// Whether the judgement finds the tensor's dtype, shape or values wrong.
bool has_wrong_contents(const Judgement& judgement, Observed tensor);
bool has_wrong_autograd(const Judgement& judgement, Observed tensor);

// A line for each pair of tensors that share memory, or "none".
std::string sharing(const Case& program, const Observation& run);

// The tensors that either run has. Outputs first, since they are what a reader looks for, and gradients last.
std::vector<Observed> reading_order(const Observation& run, const Observation& other = {});

// The distance between element i of two arrays of the same dtype. Two NaNs count as equal.
double distance_at(const Array& a, const Array& b, std::int64_t i);

}  // namespace conform
