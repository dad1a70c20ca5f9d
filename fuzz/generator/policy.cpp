#include "fuzz/generator/policy.h"

namespace conform {
namespace {

// A size at or near 2^exponent, where a compiler may change its strategy, or up to half as much again.
int size_near(Choices& choices, int exponent) {
  const int power = 1 << exponent;
  return power + (choices.percent(50) ? choices.between(-1, 1) : choices.between(2, power / 2));
}

}  // namespace

DType draw_dtype(Choices& choices, Dialect dialect) {
  using enum DType;
  static constexpr std::array kCommon = {Float32, Int64, Float32, Int32, Float64, Float32, Bool};
  // Paddle has few kernels for the others.
  if (choices.percent(dialect == Dialect::Paddle ? 6 : 30)) return choices.pick(kDTypes);
  return choices.pick(kCommon);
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
  policy.large = large ? choices.pick(kSizes) : 0;
  policy.second_large = large && choices.percent(35) ? choices.pick(kSizes) : 0;
  // Long enough for several vector registers of one-byte elements, plus a remainder.
  if (large && policy.second_large == 0 && choices.percent(10)) policy.large += 66;
}

Stress draw_stress(std::uint64_t seed, std::uint64_t index, int percent, bool may_use_threads) {
  // Only programs with the same threads can share a pack, so they come in runs.
  constexpr std::uint64_t kRun = 6;
  constexpr std::uint64_t kStressSeed = 0x73747273;
  using enum Stress::Kind;
  constexpr std::array kKinds = {Integers, Integers, Reductions, Scatters, Fusions};
  Choices run(seed ^ kStressSeed, index / kRun);
  if (!run.percent(percent)) return {};
  const Stress::Kind kind = run.pick(kKinds);
  return {kind, kind != Integers && may_use_threads && run.percent(25) ? run.between(2, 4) : 1};
}

void set_stress(Policy& policy, Choices& choices, Stress stress) {
  using enum DType;
  if (!stress) return;
  policy.stress = stress;
  policy.families = ~0U;
  policy.focused = 60;
  policy.actions = {12, 4, 5, 0};
  // Each of these would keep the program out of its pack, or leave a kernel nothing to do.
  policy.warmup = policy.aliased_inputs = policy.data_dependent = policy.allow_refusals = false;
  policy.empty = policy.no_op = 0;
  policy.returns_nothing = false;
  if (stress.kind == Stress::Kind::Integers) {
    policy.dtype = choices.percent(75) ? Int64 : Int32;
    policy.focus = bit_of(Family::Arithmetic) | (choices.percent(30) ? bit_of(Family::Indexing) : 0);
    policy.actions = {20, 3, 4, 0};
    policy.special_values = false;
    policy.wide_integers = choices.percent(50) ? 35 : 70;
    policy.wide_inputs = choices.percent(40) ? 50 : 0;
    policy.past_int32 = choices.percent(35);
    policy.ranges = 40;
    policy.wide_ranges = 35;
    policy.everyday = 50;
    return;
  }
  constexpr std::array kStressed = {Float32, Float32, Float32, Float32, Float64, Int64, Int32, Bool};
  policy.dtype = choices.percent(20) ? kDTypes[choices.below(kDTypes.size() - 1)] : choices.pick(kStressed);
  policy.max_rank = 3;
  policy.second_large = 0;
  policy.focus = bit_of(Family::Reductions);
  policy.accumulating = 50;
  policy.distinct_values = 20;
  policy.reduced_operands = 30;
  if (stress.kind == Stress::Kind::Reductions) {
    // Kernels sum in chunks from 2^12 elements, GPUs split a sum from 2^13, and eager mode does from 2^15.
    constexpr std::array kExponents = {12, 13, 13, 13, 14, 15};
    policy.large = size_near(choices, choices.pick(kExponents));
    policy.ranges = 8;
  } else if (stress.kind == Stress::Kind::Scatters) {
    policy.focus = bit_of(Family::Indexing) | bit_of(Family::Subscripts);
    policy.actions = {10, 3, 10, 0};
    // A loop is shared among threads only if each gets hundreds of elements.
    policy.large = size_near(choices, choices.between(3, 9));
    policy.indices = size_near(choices, stress.threads > 1 ? choices.between(9, 11) : choices.between(4, 10));
    policy.many_indices = 85;
    policy.ranges = 15;
  } else {
    const int exponent = choices.between(5, 11);
    policy.large = size_near(choices, exponent);
    policy.second_large = size_near(choices, choices.between(2, 14 - exponent));
    if (choices.percent(60)) std::swap(policy.large, policy.second_large);
    policy.actions = {12, 6, 9, 0};
    policy.focused = 40;
    policy.reduced_operands = 60;
    policy.revisits = 55;
  }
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
