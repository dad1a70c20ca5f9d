#include "oracle/verdict/promises.h"

#include <algorithm>
#include <cmath>

#include "oracle/verdict/tolerance.h"

namespace conform {
namespace {

bool passes_views(const Case& program) {
  const auto has_view = [&](const std::vector<NameId>& call) {
    return std::ranges::any_of(
        call, [&](NameId name) { return std::ranges::count(program.inputs, name, &Input::name) == 0; });
  };
  return has_view(program.args) || std::ranges::any_of(program.warmup, has_view);
}

bool survives_replacement(const Array& array, const Rules& rules) {
  const DType other = rules.computed_in(array.dtype);
  return other == array.dtype || std::ranges::all_of(array.data, [&](Number number) {
           return is_integral(other)
                      ? in_range(other, number.integer())
                      : std::isnan(number.real()) || round_to(other, number.real()) == number.real();
         });
}

// An exporter stores a Python integer as an int64 constant.
bool survives_replacement(const Arg& arg, const Rules& rules) {
  if (arg.kind == Arg::Kind::Int) return in_range(rules.computed_in(DType::Int64), arg.integer);
  return arg.kind != Arg::Kind::List ||
         std::ranges::all_of(arg.items, [&](const Arg& item) { return survives_replacement(item, rules); });
}

// Whether the dtypes that the runtime computes in can hold every value of the program.
bool survives_replacement(const Case& program, const TargetInfo& target) {
  const auto survives = [&](const auto& tensor) { return survives_replacement(tensor.value, target.rules); };
  const auto constants_survive = [&](const Statement& statement) {
    return survives_replacement(Arg::of_list(statement.args), target.rules);
  };
  return std::ranges::all_of(program.inputs, survives) &&
         std::ranges::all_of(program.body, constants_survive) &&
         std::ranges::all_of(evaluate(program, target.dialect, {.trace = true}).trace.steps,
                             [&](const Step& step) { return std::ranges::all_of(step.products, survives); });
}

}  // namespace

Array without_allowed_differences(const Array& expected, Array actual, const Rules& rules) {
  // A dtype is only ever replaced by one of its category, whose elements are stored in the same way.
  if (actual.dtype == rules.computed_in(expected.dtype)) actual.dtype = expected.dtype;
  const Tolerance tolerance = promised_tolerance(expected.dtype, rules);
  if (actual.dtype != expected.dtype || actual.shape != expected.shape || tolerance == Tolerance())
    return actual;
  for (std::int64_t i = 0; i < expected.numel(); ++i) {
    if (is_close(expected, actual, i, tolerance)) actual.data[i] = expected.data[i];
  }
  return actual;
}

std::string unpromised_divergence(const Case& program, const Judgement& judgement, const TargetInfo& target) {
  using enum Rules::Situation;
  if (!judgement.execution.unpromised.empty()) return judgement.execution.unpromised;
  if (std::string rule = target.rules.unpromised(ViewArguments); !rule.empty() && passes_views(program))
    return rule;
  if (judgement.side == Side::Eager && judgement.kinds.front() == Kind::Legality)
    return target.rules.unpromised(EagerRaises);
  // Computing in another dtype can change values, but not a result's shape or dtype.
  const bool only_values_differ = std::ranges::all_of(
      judgement.kinds, [](Kind kind) { return kind == Kind::Value || kind == Kind::Mutation; });
  std::string rule = target.rules.unpromised(ReplacedDType);
  return rule.empty() || !only_values_differ || survives_replacement(program, target) ? "" : rule;
}

}  // namespace conform
