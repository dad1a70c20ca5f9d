#include "fuzz/generator/policy.h"

namespace conform {

DType draw_dtype(Choices& choices, Dialect dialect) {
  using enum DType;
  static constexpr std::array kCommon = {Float32, Int64, Float32, Int32, Float64, Float32, Bool};
  // Paddle has few kernels for the others.
  if (choices.percent(dialect == Dialect::Paddle ? 6 : 30)) return kDTypes[choices.below(kDTypes.size())];
  return kCommon[choices.below(kCommon.size())];
}

Policy draw_policy(Choices& choices, Dialect dialect, int statements) {
  const auto feature = [&](int programs, int strength) { return choices.percent(programs) ? strength : 0; };
  Policy policy;
  policy.statements = statements > 0        ? statements
                      : choices.percent(12) ? choices.between(11, 30)
                                            : choices.between(1, 10);
  policy.actions = {choices.between(2, 5) * 4, choices.between(1, 4) * 4, choices.between(2, 5) * 4,
                    feature(20, 5)};
  if (choices.percent(50)) policy.families = ~static_cast<unsigned>(choices.below(1 << 16));

  policy.dtype = choices.percent(60) ? draw_dtype(choices, dialect) : DType::Float32;
  policy.other_dtype = feature(35, 30);
  policy.max_rank = choices.percent(10) ? 4 : 2 + choices.below(2);
  set_large(policy, choices, choices.percent(10));
  policy.empty = feature(4, 25);
  policy.special_values = dialect == Dialect::Torch && choices.percent(8);

  policy.no_op = 4 + feature(30, 36);
  policy.reuse = 55 + feature(50, 35);
  policy.self_reading = feature(35, 40);
  policy.broadcast = feature(50, 30);
  policy.indirect_operands = feature(30, 45);
  policy.revisits = feature(50, 55);
  policy.keywords = feature(25, 50);
  policy.repeats = feature(15, 25);

  policy.sliced_inputs = feature(15, 50);
  policy.aliased_inputs = choices.percent(18);
  policy.data_dependent = choices.percent(20);
  policy.warmup = choices.percent(8);
  policy.dynamic = choices.percent(8);
  policy.returns_nothing = choices.percent(8);
  policy.returns_more = feature(45, 30);
  set_allow_refusals(policy, dialect, choices.percent(6));
  return policy;
}

void set_large(Policy& policy, Choices& choices, bool large) {
  // Sizes just below, at and above multiples of vector registers and tiles.
  constexpr std::array kSizes = {17, 16, 15, 21, 33, 32, 31, 37, 65, 64, 63};
  policy.large = large ? kSizes[choices.below(kSizes.size())] : 0;
  policy.second_large = large && choices.percent(35) ? kSizes[choices.below(kSizes.size())] : 0;
  // Long enough for several vector registers of one-byte elements, plus a remainder.
  if (large && policy.second_large == 0 && choices.percent(10)) policy.large += 66;
}

void set_allow_refusals(Policy& policy, Dialect dialect, bool allow_refusals) {
  policy.allow_refusals = allow_refusals;
  // Only these programs may change an argument's layout or memory. They get many such statements, or the
  // change would need two rare features to coincide.
  if (allow_refusals && dialect == Dialect::Torch) policy.actions[static_cast<int>(Action::Reshape)] = 8;
}

void concentrate(Policy& policy, Choices& choices) {
  policy.actions[static_cast<int>(Action::Write)] += 8;
  policy.revisits = 60;
  if (choices.percent(10)) policy.repeats = 25;
  if (choices.percent(25)) policy.actions[static_cast<int>(Action::Reshape)] = 8;
  if (choices.percent(25)) policy.no_op = 40;
  policy.self_reading = choices.percent(60) ? 65 : 15;
  policy.indirect_operands = choices.percent(40) ? 45 : 10;
}

}  // namespace conform
