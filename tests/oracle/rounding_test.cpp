#include "oracle/verdict/rounding.h"

#include <gtest/gtest.h>

#include "engine/ops/exactness.h"
#include "oracle/verdict/noise.h"
#include "oracle/verdict/verdict.h"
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

// A case whose input x has the elements of this rule.
Case long_case(const std::string& shape, const std::string& rule, const std::vector<std::string>& body) {
  const std::string input = R"({"dtype": "float32", "shape": )" + shape + R"(, "data": )" + rule + "}";
  return make_case({}, body, {.format = 2, .keys = R"({"inputs": {"x": )" + input + "}}"});
}

Verdict verdict_if_compiled_gives(const Case& program, double value) {
  Scripted target([&](const Case&, const RunOptions&, Execution& runs) {
    runs.compiled.outputs[0].data[0] = Number::of_real(value);
  });
  return judge(program, target).verdict;
}

TEST(Rounding, ALongSumMayAddOneByOneButMayNotLoseABlock) {
  const Case program =
      long_case("[30000]", R"({"rule": "cycle", "low": 1, "high": 1})", {"y = (x / 10).sum()", "return y"});
  float total = 0;
  for (int i = 0; i < 30000; ++i) total += 0.1F;
  ASSERT_GT(std::abs(total - 3000), 1000 * 3000 * epsilon(DType::Float32));
  EXPECT_EQ(verdict_if_compiled_gives(program, total), Verdict::Agree);
  EXPECT_EQ(verdict_if_compiled_gives(program, 3000 - 512 * 0.1), Verdict::Diverge);
}

TEST(Rounding, ALongMeanMayNotCountOnePaddingLane) {
  const Case program =
      long_case("[9001]", R"({"rule": "cycle", "low": 1, "high": 3})", {"y = x.mean()", "return y"});
  EXPECT_EQ(verdict_if_compiled_gives(program, 18001 * (1.0F / 9001)), Verdict::Agree);
  EXPECT_EQ(verdict_if_compiled_gives(program, 18001.0F / 9002), Verdict::Diverge);
}

TEST(Rounding, ALongSoftmaxMayAddOneByOne) {
  const Case program = long_case("[30000]", R"({"rule": "cycle", "low": 0, "high": 1, "scale": 0.125})",
                                 {"y = x.softmax(0)", "return y"});
  const auto verdict_if_sums = [&](int terms) {
    const std::array<float, 2> powers = {std::exp(-0.125F), 1};
    float total = 0;
    for (int i = 0; i < terms; ++i) total += powers[i % 2];
    Scripted target([&](const Case&, const RunOptions&, Execution& runs) {
      for (int i = 0; i < 30000; ++i)
        runs.compiled.outputs[0].data[i] = Number::of_real(powers[i % 2] / total);
    });
    return judge(program, target).verdict;
  };
  EXPECT_EQ(verdict_if_sums(30000), Verdict::Agree);
  EXPECT_EQ(verdict_if_sums(30000 - 512), Verdict::Diverge);
}

}  // namespace
}  // namespace conform
