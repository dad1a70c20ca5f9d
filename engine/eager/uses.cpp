#include "engine/eager/uses.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/eager/analysis.h"
#include "engine/eager/reference.h"
#include "engine/program/signature.h"
#include "engine/tensor/data_rule.h"

namespace conform {

DTypeSet dtypes_used(const Case& program, Dialect dialect) {
  DTypeSet used;
  const std::vector<bool> numbers = number_names(program);
  const auto add = [&](NameId name, const TensorInfo& tensor) {
    if (name == kNoName || !numbers[name]) used = used | DTypeSet{tensor.layout.dtype};
  };
  const Analysis analysis(program, dialect);
  for (const NameId name : analysis.program().args) {
    if (!analysis.is_number(name)) add(kNoName, analysis.before_call(name));
  }
  for (const Step& step : evaluate(program, dialect, {.trace = true}).trace.steps) {
    if (step.phase == Step::Phase::Setup) continue;
    for (const Product& product : step.products) add(product.name, product.info);
  }
  return used;
}

bool has_long_tensor(const Case& program, Dialect dialect) {
  const auto is_long = [](const auto& tensor) { return tensor.value.numel() > kMostListed; };
  return std::ranges::any_of(program.inputs, is_long) ||
         std::ranges::any_of(evaluate(program, dialect, {.trace = true}).trace.steps,
                             [&](const Step& step) { return std::ranges::any_of(step.products, is_long); });
}

std::optional<std::string> outside_scope(const Case& program, Dialect dialect, const Scope& scope) {
  if (scope.allows_everything()) return std::nullopt;
  for (const Statement& statement : program.body) {
    if (scope.skips(statement)) return fmt::format("the op {} is left out", callee_name(statement));
  }
  const DTypeSet outside = dtypes_used(program, dialect) - scope.dtypes;
  for (const DType dtype : kDTypes) {
    if (outside.has(dtype)) return fmt::format("the dtype {} is left out", to_string(dtype));
  }
  return std::nullopt;
}

}  // namespace conform
