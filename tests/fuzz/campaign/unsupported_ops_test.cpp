#include "fuzz/campaign/unsupported_ops.h"

#include <gtest/gtest.h>

#include "engine/eager/uses.h"
#include "fuzz/generator/selector.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

// Runs 500 programs on a compiler that supports only `supported`, and counts the failures after the first
// 200.
int late_failures(const Scope& supported, bool learns) {
  Scripted target([&](const Case& program, const RunOptions&, Execution& execution) {
    if (outside_scope(program, Dialect::Torch, supported)) execution.compiled = raised("not supported");
  });
  UnsupportedOps unsupported_ops(target.info());
  Selector selector({.illegal_percent = 0}, {.candidates = 4, .lowerings = true}, 1);
  int failures = 0;
  for (int index = 0; index < 500; ++index) {
    Choices choices(2, index);
    const std::optional<Scope> scope = unsupported_ops.draw_scope(choices);
    const Case program = selector.next(index, {}, scope ? &*scope : nullptr).program;
    const Judgement judgement = judge(program, target);
    if (learns) unsupported_ops.learn(program, judgement);
    failures += index >= 200 && judgement.verdict == Verdict::Diverge ? 1 : 0;
  }
  return failures;
}

TEST(UnsupportedOps, OpsThatAlwaysFailAreAvoided) {
  Scope supported;
  supported.skip_ops({"setitem", "mul", "view", "flip", "copy_", "expand"});
  EXPECT_LT(late_failures(supported, true), late_failures(supported, false) / 5);
}

TEST(UnsupportedOps, DTypesThatAlwaysFailAreAvoided) {
  const Scope supported{.dtypes = kAnyDType - DTypeSet{DType::Int64, DType::Float64}};
  EXPECT_LT(late_failures(supported, true), late_failures(supported, false) / 5);
}

TEST(UnsupportedOps, NothingIsLeftOutWhileEverythingCompiles) {
  Scripted target([](const Case&, const RunOptions&, Execution&) {});
  UnsupportedOps unsupported_ops(target.info());
  const Case program = make_case({"x: float32[2]"}, {"y = x.sin()", "return y"});
  unsupported_ops.learn(program, judge(program, target));
  Choices choices(1, 1);
  EXPECT_FALSE(unsupported_ops.draw_scope(choices));
  EXPECT_FALSE(unsupported_ops.fails_often());
}

}  // namespace
}  // namespace conform
