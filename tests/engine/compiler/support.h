#pragma once

#include <string>
#include <vector>

#include "engine/compiler/graph_verifier.h"
#include "engine/program/parser.h"
#include "engine/targets/builtin.h"
#include "oracle/verdict/verdict.h"

namespace conform {

// Judges the case with no fault planted, verifying the graph after every stage.
inline Judgement judge_verified(const Case& program, Dialect dialect = Dialect::Torch,
                                const std::vector<std::string>& disabled_passes = {}) {
  return judge(
      program,
      *make_builtin({.dialect = dialect, .disabled_passes = disabled_passes, .inspect = require_valid}));
}

inline std::vector<double> values_of(const Array& array) {
  std::vector<double> values;
  values.reserve(array.data.size());
  for (std::int64_t i = 0; i < array.numel(); ++i) values.push_back(array.real(i));
  return values;
}

}  // namespace conform
