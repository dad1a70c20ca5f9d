#include <gtest/gtest.h>

#include <map>

#include "engine/eager/analysis.h"
#include "engine/program/case_file.h"
#include "fuzz/generator/selector.h"
#include "oracle/verdict/verdict.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

// What the statements of a program ask of a code generator.
Words demands_of(const Case& program) {
  Words found;
  const Analysis analysis(program, Dialect::Torch, true);
  std::map<NameId, const Op*> makers;
  for (int i = 0; i < statement_count(program); ++i) {
    const Statement& statement = statement_at(analysis.program(), i);
    const Op& op = *statement.op;
    for (const NameId name : statement.results) makers[name] = &op;
    const Array* result = statement.results.empty() ? nullptr : analysis.after(i, statement.results[0]);
    const auto is_wide = [](Number number) { return !in_range(DType::Int32, number.integer()); };
    for (const NameId name : operands_of(statement)) {
      const Array* operand = analysis.before(i, name);
      if (operand == nullptr) continue;
      const Op* maker = makers.contains(name) ? makers[name] : nullptr;
      const bool is_range = maker != nullptr && maker->name == "arange";
      if (is_range && result != nullptr && result->dtype == DType::Int64 &&
          std::ranges::none_of(operand->data, is_wide) && std::ranges::any_of(result->data, is_wide))
        found.insert("a range leaves int32");
      if (op.family == Family::Reductions && result != nullptr && operand->numel() > 8192 * result->numel())
        found.insert("a long reduction");
      if (op.family == Family::Indexing && name != statement.args[0].name() &&
          operand->dtype == DType::Int64 && operand->numel() > 16 && operand->numel() % 16 != 0)
        found.insert("indices with a tail");
      if (maker != nullptr && maker->family == Family::Reductions && !analysis.action(i).changes.empty())
        found.insert("a write that uses a reduction");
    }
  }
  if (program.threads > 1) found.insert("threads");
  return found;
}

TEST(StressPrograms, AreSmallFilesThatAgreeOnBuiltinAndMakeEveryDemand) {
  Selector selector({.stress_percent = 100}, {}, 1);
  const std::unique_ptr<Target> target = with_planted({});
  std::map<std::string, int> counts;
  for (int index = 0; index < 900; index += 6) {  // Neighbours stress the same thing.
    const std::string text = print_case(selector.next(index, {}).program);
    ASSERT_LT(text.size(), 12'000);
    const Case program = parse_case(text, "generated");
    ASSERT_EQ(judge(program, *target).verdict, Verdict::Agree) << text;
    for (const std::string& demand : demands_of(program)) ++counts[demand];
  }
  EXPECT_EQ(counts.size(), 5);
  for (const auto& [demand, count] : counts) EXPECT_GE(count, 3) << demand;
}

TEST(StressPrograms, HaveTheirShareAndUseThreadsOnlyOnPyTorch) {
  const Selector torch({.stress_percent = kUsualStressPercent}, {}, 1);
  const Selector paddle({.dialect = Dialect::Paddle, .stress_percent = 100}, {}, 1);
  const Selector plain({}, {}, 1);
  int stressed = 0;
  for (int index = 0; index < 60'000; ++index) {
    stressed += torch.stress_of(index) ? 1 : 0;
    ASSERT_EQ(paddle.stress_of(index).threads, 1);
    ASSERT_FALSE(plain.stress_of(index));
  }
  EXPECT_NEAR(stressed, 600 * kUsualStressPercent, 500);
}

}  // namespace
}  // namespace conform
