#pragma once

#include <vector>

#include "engine/ops/op.h"

namespace conform {

std::vector<Op> arithmetic_ops();
std::vector<Op> function_ops();
std::vector<Op> logic_ops();
std::vector<Op> foreach_ops();
std::vector<Op> view_ops();
std::vector<Op> reshape_ops();
std::vector<Op> copy_ops();
std::vector<Op> subscript_ops();
std::vector<Op> indexing_ops();
std::vector<Op> factory_ops();
std::vector<Op> join_ops();
std::vector<Op> reduction_ops();
std::vector<Op> sorting_ops();
std::vector<Op> linalg_ops();

// The dtypes that Paddle's CPU kernels move about, and those that most of them compute in.
inline constexpr DTypeSet kPaddleMoves = kBool | kWide;
inline constexpr DTypeSet kPaddleViews = kAnyDType;

}  // namespace conform
