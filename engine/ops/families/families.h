#pragma once

#include <vector>

#include "engine/ops/op.h"

namespace conform {

std::vector<Op> arithmetic_ops();
std::vector<Op> function_ops();
std::vector<Op> special_ops();
std::vector<Op> logic_ops();
std::vector<Op> foreach_ops();
std::vector<Op> view_ops();
std::vector<Op> reshape_ops();
std::vector<Op> copy_ops();
std::vector<Op> subscript_ops();
Op index_put_op();  // It belongs to the indexing family, but shares its code with subscripts.
std::vector<Op> indexing_ops();
std::vector<Op> region_ops();
std::vector<Op> factory_ops();
std::vector<Op> join_ops();
std::vector<Op> reduction_ops();
std::vector<Op> sorting_ops();
std::vector<Op> linalg_ops();
std::vector<Op> alias_ops(const std::vector<Op>& ops);

inline std::vector<Op> joined(std::initializer_list<std::vector<Op>> groups) {
  std::vector<Op> ops;
  for (const std::vector<Op>& group : groups) ops.insert(ops.end(), group.begin(), group.end());
  return ops;
}

// A variant that works on these dtypes and raises on all others.
constexpr Variant strictly(Calls calls, DTypeSet dtypes) { return {calls, dtypes, kAnyDType - dtypes}; }

inline constexpr Calls kOperators = kOperator | kInPlaceOperator;
inline constexpr Calls kBothInPlace = kInPlace | kInPlaceFunction;
inline constexpr Quirks kNeedsRankAndElements = kNeedsRank | kNeedsElements;
inline constexpr DTypeSet kNoComplex = kBool | kReals;

// The dtypes that Paddle's CPU kernels for copying and indexing support, and those that its views support.
inline constexpr DTypeSet kPaddleCopyable = kBool | kWide;
inline constexpr DTypeSet kPaddleViews = kAnyDType;

}  // namespace conform
