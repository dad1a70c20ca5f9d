#include <gtest/gtest.h>

#include <set>

#include "engine/program/case_file.h"
#include "fuzz/generator/generator.h"
#include "oracle/reducer/reducer.h"
#include "tests/engine/compiler/support.h"

namespace conform {
namespace {

// Returns the ops that the programs called.
std::set<std::string_view> expect_agreement(const GeneratorOptions& generating,
                                            const std::vector<std::string>& disabled_passes,
                                            std::uint64_t seed, std::uint64_t programs) {
  Generator generator(generating);
  const auto target = make_builtin(
      {.dialect = generating.dialect, .disabled_passes = disabled_passes, .inspect = require_valid});
  std::set<std::string_view> ops;
  for (std::uint64_t index = 0; index < programs && !testing::Test::HasFailure(); ++index) {
    Choices choices(seed, index);
    auto [program, reference] = generator.generate(choices);
    const Judgement judgement = judge(program, std::move(reference), *target);
    EXPECT_EQ(to_string(judgement.verdict), "agree")
        << judgement.execution.compiled.error << print_case(program);
    for (const Statement& statement : program.body) ops.insert(statement.op->name);
  }
  return ops;
}

class Soak : public testing::TestWithParam<Dialect> {};

TEST_P(Soak, GeneratedProgramsAgree) { expect_agreement({.dialect = GetParam()}, {}, 1, 2000); }

TEST_P(Soak, AnySubsetOfPassesMayBeDisabled) {
  const std::span<const Pass> passes = pass_table();
  for (unsigned subset = 1; subset < 1U << passes.size(); ++subset) {
    std::vector<std::string> disabled;
    for (std::size_t i = 0; i < passes.size(); ++i) {
      if ((subset >> i & 1U) != 0) disabled.emplace_back(passes[i].name);
    }
    SCOPED_TRACE(testing::PrintToString(disabled));
    expect_agreement({.dialect = GetParam()}, disabled, subset, 15);
  }
}

TEST_P(Soak, EveryOpCompiles) {
  for (const Op& op : op_table()) {
    if (op.in(GetParam()).calls == 0) continue;
    SCOPED_TRACE(op.name);
    // Some ops accept so few values that it takes several seeds to get a valid call.
    bool is_called = false;
    for (std::uint64_t seed = 2; seed < 20 && !is_called; ++seed) {
      is_called = expect_agreement({.dialect = GetParam(), .statements = 4, .ops = {std::string(op.name)}},
                                   {}, seed, 15)
                      .contains(op.name);
    }
    EXPECT_TRUE(is_called);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Soak, testing::Values(Dialect::Torch, Dialect::Paddle),
                         [](const auto& dialect) { return std::string(to_string(dialect.param)); });

TEST(FaultSearch, TheGeneratorFindsEveryPlantedFaultAndTheReducerShrinksIt) {
  constexpr std::uint64_t kMostPrograms = 100'000;
  Generator generator({});
  for (const FaultEntry& entry : fault_table()) {
    const auto target = make_builtin({.faults = {std::string(entry.name)}});
    std::uint64_t index = 0;
    for (; index < kMostPrograms; ++index) {
      Choices choices(1, index);
      auto [program, reference] = generator.generate(choices);
      const Judgement judgement = judge(program, std::move(reference), *target);
      if (judgement.verdict != Verdict::Diverge) continue;
      const Case reduced = reduce({program, judgement, differences_of(judgement)[0]}, *target).program;
      EXPECT_LE(reduced.body.size(), 6U) << entry.name << print_case(reduced);
      EXPECT_EQ(judge_verified(reduced).verdict, Verdict::Agree) << entry.name << print_case(reduced);
      break;
    }
    EXPECT_LT(index, kMostPrograms) << entry.name;
  }
}

}  // namespace
}  // namespace conform
