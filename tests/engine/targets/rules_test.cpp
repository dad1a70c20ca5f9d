#include "engine/targets/rules.h"

#include <gmock/gmock.h>

#include "engine/targets/target_file.h"

namespace conform {
namespace {

using testing::HasSubstr;

std::string refusal_on(std::string_view target, const Rules::Error& error) {
  return find_framework_target(target)->rules.refusal(error);
}

TEST(Rules, AGraphBreakIsDeliberateUnlessDynamoHintsAtABug) {
  const std::string start = "torch._dynamo.exc.Unsupported: Failed to trace\n  Hint: ";
  EXPECT_THAT(refusal_on("torch-aot", {start + "This graph break is fundamental"}), HasSubstr("fullgraph"));
  for (const char* hint : {"This is likely to be a Dynamo bug. Please report an issue to PyTorch.",
                           "Your code may result in an error when running in eager.",
                           "If the op is a PyTorch op, please file an issue to PyTorch."}) {
    EXPECT_EQ(refusal_on("torch-aot", {start + hint}), "") << hint;
  }
}

TEST(Rules, ARuleAppliesOnlyToItsTargets) {
  const Rules::Error error{"builtins.RuntimeError: Found an input that received a metadata mutation"};
  EXPECT_THAT(refusal_on("torch-export", error), HasSubstr("export declines"));
  EXPECT_EQ(refusal_on("torch-aot", error), "");
}

TEST(Rules, AnErrorInsideInductorIsNeverDeliberate) {
  const std::string guard =
      "GuardOnDataDependentSymNode: Could not guard on data-dependent expression u0 > 1";
  EXPECT_THAT(refusal_on("torch-inductor", {guard}), HasSubstr("depends on data"));
  EXPECT_EQ(refusal_on("torch-inductor", {"torch._inductor.exc.InductorError: " + guard}), "");
  EXPECT_EQ(refusal_on("torch-inductor",
                       {.text = guard, .traceback = "File \"torch/_inductor/fx_passes/joint_graph.py\""}),
            "");
}

TEST(Rules, AnInternalAssertionIsNeverDeliberate) {
  EXPECT_EQ(
      refusal_on("torch-export",
                 {"builtins.AssertionError: len(mutations) (0) != num_mutated_inp_runtime_indices (1)"}),
      "");
  EXPECT_EQ(refusal_on("torch-aot", {"INTERNAL ASSERT FAILED: cannot mutate tensors with frozen storage"}),
            "");
}

TEST(Rules, OnlyTheAttributesThatPaddleListsMayBeMissing) {
  const std::string start =
      "builtins.AttributeError: 'paddle.base.libpaddle.pir.Value' object has no attribute ";
  EXPECT_THAT(refusal_on("paddle", {start + "'fill_'"}), HasSubstr("only in dynamic mode"));
  EXPECT_EQ(refusal_on("paddle", {start + "'fill_value'"}), "");
  EXPECT_EQ(refusal_on("paddle", {start + "'tril_'"}), "");
}

TEST(Rules, AnErrorAboutAWronglyTracedDTypeIsNotDeliberate) {
  constexpr std::string_view kText = "Check data type error for op: bitwise_not, input: x, x.dtype: float32";
  EXPECT_THAT(refusal_on("paddle", {.text = kText}), HasSubstr("checks the dtype"));
  EXPECT_EQ(refusal_on("paddle", {.text = kText, .mistraced = true}), "");
}

}  // namespace
}  // namespace conform
