#pragma once

#include <algorithm>
#include <string>

#include "engine/ops/op.h"

namespace conform {

// The key of Scope::skipped_dtypes. It tells `x.view(int32)` from `x.view([4])`, which are different ops to a
// compiler. The many foreach ops have one name, because a runtime has all of them or none.
inline std::string kernel_name(const Statement& statement) {
  if (statement.op->has(kForeachOp)) return "_foreach_";
  const bool takes_dtype =
      std::ranges::any_of(statement.args, [](const Arg& arg) { return arg.is(Arg::Kind::DType); });
  return callee_name(statement) + (takes_dtype ? "(dtype)" : "");
}

}  // namespace conform
