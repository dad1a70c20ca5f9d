#include "oracle/verdict/rounding.h"

#include <gtest/gtest.h>

#include "engine/ops/exactness.h"
#include "oracle/verdict/noise.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

constexpr double kScales[] = {1e-30, 1e-6, 1, 1e20};

// The magnitude of 10,000 elements of the same size. `along` is the fraction that lies in the direction of
// the eager values.
Magnitude many(double size, double along) { return {size, 100 * size, 100 * size * along}; }

Array floats(DType dtype, const std::vector<double>& values, double factor) {
  Array array{.dtype = dtype, .shape = {std::ssize(values)}};
  for (const double value : values) array.data.push_back(Number::of_real(round_to(dtype, value * factor)));
  return array;
}

TEST(Rounding, TheRuleIsTheSameAtAnyScale) {
  for (const double scale : kScales) {
    const auto is_wrong = [&](double error) {
      return exceeds_rounding(
          {DType::Float32, many(scale, 1), many(error * scale, 0.01), many(1e-6 * scale, 0.01)});
    };
    EXPECT_FALSE(is_wrong(3e-6)) << scale;
    EXPECT_TRUE(is_wrong(1e-4)) << scale;
  }
}

TEST(Rounding, AWrongScaleFactorIsDetectedInNoiseOfTheSameSize) {
  const auto is_wrong = [](double along) {
    return exceeds_rounding({DType::BFloat16, many(1, 1), many(0.05, along), many(0.05, 0.01)});
  };
  EXPECT_TRUE(is_wrong(1));
  EXPECT_FALSE(is_wrong(0.02));
}

TEST(Rounding, AMismatchIsExcusedOnlyIfRoundingCausesSome) {
  EXPECT_TRUE(exceeds_rounding({.dtype = DType::Int64, .error = {.mismatches = 1}}));
  EXPECT_FALSE(
      exceeds_rounding({.dtype = DType::Int64, .error = {.mismatches = 2}, .noise = {.mismatches = 1}}));
  EXPECT_TRUE(
      exceeds_rounding({.dtype = DType::Int64, .error = {.mismatches = 9}, .noise = {.mismatches = 1}}));
}

TEST(Rounding, ADoubledGradientIsWrongInEveryDTypeButOneUlpIsNot) {
  for (const DType dtype : {DType::BFloat16, DType::Float16, DType::Float32}) {
    const Case program =
        make_case({"x: " + std::string(to_string(dtype)) + "[3]"}, {"y = x.exp()", "return y"});
    for (const double scale : {1e-3, 1.0, 1e3}) {
      Noise noise(program, Dialect::Torch);
      const auto gradient = [&](double factor) { return floats(dtype, {1, -2, 3}, scale * factor); };
      EXPECT_TRUE(noise.first_wrong_gradient(gradient(1), gradient(2), nullptr)) << scale;
      EXPECT_FALSE(noise.first_wrong_gradient(gradient(1), gradient(1 + epsilon(dtype)), nullptr)) << scale;
      EXPECT_GT(noise.unseen_error(), 0);
      EXPECT_LT(noise.unseen_error(), 0.05);
    }
  }
}

TEST(Rounding, ADoubledValueIsWrongHoweverSmall) {
  const Case program = make_case({"x: float32[2] = [-40, -41]"}, {"y = x.exp()", "return y"});
  Scripted target([](const Case&, const RunOptions&, Execution& runs) {
    Array& result = runs.compiled.outputs[0];
    result.data[0] = Number::of_real(2 * result.real(0));
  });
  EXPECT_EQ(judge(program, target).verdict, Verdict::Diverge);
}

}  // namespace
}  // namespace conform
