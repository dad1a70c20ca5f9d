#include <gmock/gmock.h>

#include "engine/program/case_file.h"
#include "oracle/reducer/reducer.h"
#include "oracle/verdict/pack.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::ElementsAre;

Case long_scatter_and_sum() {
  return parse_case(R"json({"format": 2, "threads": 3, "inputs": {
    "i": {"dtype": "int64", "shape": [1100], "data": {"rule": "random", "low": 0, "high": 11999}},
    "s": {"dtype": "float32", "shape": [1100], "data": {"rule": "random", "low": -2, "high": 2}},
    "x": {"dtype": "float32", "shape": [12001], "data": {"rule": "random", "low": -2, "high": 2}}},
    "program": ["a = x[:12000]", "b = a.index_add(0, i, s)", "c = b.view(2, 6000)", "d = c * 3", "e = d.sum()",
                "return e"]})json",
                    "case");
}

// Reduces the case on a target with a planted fault: a returned sum is wrong if `is_wrong` says so.
Reduction reduced_if(const std::function<bool(const Case&, std::int64_t summed)>& is_wrong) {
  Scripted target([&](const Case& program, const RunOptions&, Execution& runs) {
    const Analysis analysis(program, Dialect::Torch, true);
    for (int i = 0; i < statement_count(program); ++i) {
      const Statement& statement = statement_at(analysis.program(), i);
      if (statement.op->name == "sum" && statement.results == analysis.program().returns &&
          !program.returns.empty() &&
          is_wrong(program, analysis.before(i, statement.args[0].name())->numel()))
        runs.compiled.outputs[0].data[0] = Number::of_real(1e9);
    }
  });
  const Case program = long_scatter_and_sum();
  const Judgement judgement = judge(program, target);
  return reduce({program, judgement, differences_of(judgement).at(0)}, target);
}

TEST(LongCases, BecomeShortAndSerialIfTheBugAllows) {
  const Reduction found =
      reduced_if([](const Case& program, std::int64_t) { return calls(program, "index_add"); });
  EXPECT_EQ(found.program.threads, 1);
  for (const Input& input : found.program.inputs) EXPECT_EQ(input.value.numel(), 1);
  EXPECT_LT(found.runs, 60);
}

TEST(LongCases, KeepTheirRulesAndThreadsIfTheBugNeedsThem) {
  const Reduction found = reduced_if(
      [](const Case& program, std::int64_t summed) { return program.threads > 1 && summed > 4096; });
  EXPECT_THAT(lines_of(found.program), ElementsAre("x: float32[4097]", "t = x.sum()", "return t"));
  EXPECT_EQ(found.program.threads, 3);
  EXPECT_LT(print_case(found.program).size(), 300);
  EXPECT_LT(found.runs, 80);
}

TEST(LongCases, ShareAPackOnlyWithTheSameThreads) {
  std::vector<Trial> trials;
  for (const int threads : {3, 1, 3, 1}) {
    Case program = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
    program.threads = threads;
    trials.push_back({program, evaluate(program, Dialect::Torch)});
  }
  std::vector<int> compiled;
  Scripted target([&](const Case& pack, const RunOptions&, Execution&) { compiled.push_back(pack.threads); });
  judge_packed(trials, target, {.size = 10});
  EXPECT_THAT(compiled, ElementsAre(3, 1));
}

}  // namespace
}  // namespace conform
