#include "fuzz/campaign/unsupported_ops.h"

#include <gtest/gtest.h>

#include "engine/eager/uses.h"
#include "engine/program/signature.h"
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

TEST(UnsupportedOps, AnOpThatFailsWithOneDTypeIsAvoidedOnlyWithThat) {
  Scripted target([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = raised("no kernel");
    execution.failed_statement = 1;
  });
  UnsupportedOps unsupported_ops(target.info());
  const Case failing = make_case({"x: int32[2]"}, {"y = x.neg()", "z = y.add(1)", "return z"});
  unsupported_ops.learn(failing, judge(failing, target));
  Choices choices(1, 1);
  const Scope scope = unsupported_ops.draw_scope(choices).value();

  Generator generator({.statements = 3, .illegal_percent = 0, .ops = {"add", "neg"}, .scope = scope});
  std::set<std::pair<std::string, DType>> used;
  for (int index = 0; index < 300; ++index) {
    const Analysis analysis(generator.generate(choices).program, Dialect::Torch, true);
    for (int i = 0; i < statement_count(analysis.program()); ++i) {
      const Statement& statement = statement_at(analysis.program(), i);
      const std::vector<NameId> operands = operands_of(statement);
      if (const Array* first = operands.empty() ? nullptr : analysis.before(i, operands[0]))
        used.emplace(callee_name(statement), first->dtype);
    }
  }
  EXPECT_FALSE(used.contains({"add", DType::Int32}));
  EXPECT_TRUE(used.contains({"add", DType::Float32}));
  EXPECT_TRUE(used.contains({"neg", DType::Int32}));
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
