#include "fuzz/campaign/support.h"

#include <gtest/gtest.h>

#include "engine/eager/uses.h"
#include "fuzz/generator/selector.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

// Of 300 programs after the first 200, those that a compiler with only `supported` fails on.
int late_failures(const Scope& supported, bool learns) {
  Scripted target([&](const Case& program, const RunOptions&, Execution& execution) {
    if (outside_scope(program, Dialect::Torch, supported)) execution.compiled = raised("not supported");
  });
  Support support(target.info());
  Selector selector({.illegal_percent = 0}, {.candidates = 4, .lowerings = true}, 1);
  int failures = 0;
  for (int index = 0; index < 500; ++index) {
    Choices choices(2, index);
    const std::optional<Scope> scope = support.draw_scope(choices);
    const Case program = selector.next(index, {}, scope ? &*scope : nullptr).program;
    const Judgement judgement = judge(program, target);
    if (learns) support.learn(program, judgement);
    failures += index >= 200 && judgement.verdict == Verdict::Diverge ? 1 : 0;
  }
  return failures;
}

TEST(Support, OpsThatAlwaysFailAreAvoided) {
  Scope supported;
  supported.skip_ops({"setitem", "mul", "view", "flip", "copy_", "expand"});
  EXPECT_LT(late_failures(supported, true), late_failures(supported, false) / 5);
}

TEST(Support, DTypesThatAlwaysFailAreAvoided) {
  const Scope supported{.dtypes = kAnyDType - DTypeSet{DType::Int64, DType::Float64}};
  EXPECT_LT(late_failures(supported, true), late_failures(supported, false) / 5);
}

TEST(Support, NothingIsLeftOutWhileAllCompiles) {
  Scripted target([](const Case&, const RunOptions&, Execution&) {});
  Support support(target.info());
  const Case program = make_case({"x: float32[2]"}, {"y = x.sin()", "return y"});
  support.learn(program, judge(program, target));
  Choices choices(1, 1);
  EXPECT_FALSE(support.draw_scope(choices));
  EXPECT_FALSE(support.fails_often());
}

}  // namespace
}  // namespace conform
