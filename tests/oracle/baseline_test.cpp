#include <gmock/gmock.h>

#include "oracle/reducer/reducer.h"
#include "oracle/verdict/pack.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

Case two_results() { return make_case({"x: float32[2]"}, {"a = x.sin()", "b = x.neg()", "return a, b"}); }

// A planted bug: every returned result of one of these ops is wrong.
Scripted::Script wrong_in(const Words& ops) {
  return [=](const Case& program, const RunOptions&, Execution& execution) {
    for (const Statement& statement : program.body) {
      const auto place = std::ranges::find(program.returns, statement.results.at(0));
      if (ops.contains(callee_name(statement)) && place != program.returns.end())
        execution.compiled.outputs[place - program.returns.begin()].data[0] = Number::of_real(99);
    }
  };
}

Judgement judged_against(const Scripted::Script& ours, const Scripted::Script& theirs) {
  Scripted baseline(theirs);
  Scripted target(ours);
  target.against = &baseline;
  return judge(two_results(), target);
}

TEST(Baseline, DifferencesThatTheBaselineSharesAreRemoved) {
  const Judgement judgement = judged_against(wrong_in({"sin", "neg"}), wrong_in({"sin"}));
  ASSERT_EQ(judgement.differences.size(), 1);
  EXPECT_EQ(judgement.differences[0].tensor.value_or(Observed()).index, 1);
  EXPECT_EQ(judged_against(wrong_in({"sin"}), wrong_in({"sin", "neg"})).verdict, Verdict::Inherited);
}

Scripted::Script raises(const std::string& error) {
  return [=](const Case&, const RunOptions&, Execution& run) { run.compiled = raised(error); };
}

TEST(Baseline, ExcusesNothingIfItCannotRunTheCase) {
  const auto lacks = [](const Case&, const RunOptions&, Execution& run) { run = {.unsupported = "no sin"}; };
  const auto refuses = [](const Case&, const RunOptions&, Execution& run) {
    run.compiled = raised("no");
    run.refusal = "a rule";
  };
  const auto fails = [](const Case&, const RunOptions&, Execution& run) { run = {.failure = "no memory"}; };
  EXPECT_EQ(judged_against(wrong_in({"sin"}), raises("no")).verdict, Verdict::Diverge);
  EXPECT_EQ(judged_against(wrong_in({"sin"}), lacks).verdict, Verdict::Diverge);
  EXPECT_EQ(judged_against(wrong_in({"sin"}), refuses).verdict, Verdict::Diverge);
  EXPECT_EQ(judged_against(wrong_in({"sin"}), fails).verdict, Verdict::Error);
}

TEST(Baseline, ExcusesAnErrorOnlyIfItRaisesTheSame) {
  EXPECT_EQ(judged_against(raises("bad stride"), raises("bad stride")).verdict, Verdict::Inherited);
  EXPECT_EQ(judged_against(raises("bad stride"), raises("unknown kernel")).verdict, Verdict::Diverge);
  EXPECT_EQ(judged_against(raises("bad stride"), wrong_in({"sin"})).verdict, Verdict::Diverge);
  EXPECT_EQ(judged_against(raises("bad stride"), wrong_in({})).verdict, Verdict::Diverge);
}

TEST(Baseline, RunsOncePerPackAndOnlyForDivergences) {
  Scripted baseline(wrong_in({"sin"}), {.name = "builtin", .pack = 10});
  Scripted target(wrong_in({"sin", "neg"}));
  target.against = &baseline;
  std::vector<Trial> trials;
  for (const std::string op : {"abs", "sin", "neg", "exp"}) {
    const Case program = make_case({"x: float32[2]"}, {"y = x." + op + "()", "return y"});
    trials.push_back({program, evaluate(program, Dialect::Torch)});
  }
  judge(trials[0].program, target);
  EXPECT_THAT(baseline.runs, testing::IsEmpty());
  std::vector<Verdict> verdicts;
  for (const auto& judgement : judge_packed(trials, target, {.size = 10}).judgements)
    verdicts.push_back(judgement.value().verdict);
  EXPECT_THAT(verdicts,
              testing::ElementsAre(Verdict::Agree, Verdict::Inherited, Verdict::Diverge, Verdict::Agree));
  EXPECT_EQ(baseline.runs.size(), 1);
}

TEST(Options, TheReducerKeepsOnlyThoseThatABugNeeds) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    if (program.options.contains("c") && program.options.contains("e"))
      wrong_in({"sin"})(program, options, execution);
  });
  Case program = two_results();
  program.options = {{"a", "1"}, {"b", "true"}, {"c", "2"}, {"d", "null"}, {"e", "3"}};
  const Judgement judgement = judge(program, target);
  const Reduction reduction = reduce({program, judgement, differences_of(judgement)[0]}, target);
  EXPECT_EQ(reduction.program.options, (Options{{"c", "2"}, {"e", "3"}}));
}

}  // namespace
}  // namespace conform
