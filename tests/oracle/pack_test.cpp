#include "oracle/verdict/pack.h"

#include <gmock/gmock.h>

#include <set>

#include "fuzz/generator/generator.h"
#include "oracle/verdict/joining.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::ElementsAre;

Trial trial_of(Case program) {
  Reference reference = evaluate(program, Dialect::Torch);
  return {std::move(program), std::move(reference)};
}

// Trials that each call one op on an input.
std::vector<Trial> trials_calling(const std::vector<std::string>& ops) {
  std::vector<Trial> trials;
  trials.reserve(ops.size());
  for (const std::string& op : ops) {
    trials.push_back(trial_of(make_case({"x: float32[2]"}, {"y = x." + op + "()", "return y"})));
  }
  return trials;
}

std::vector<Verdict> verdicts_of(const PackResult& result) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(result.judgements.size());
  for (const auto& judgement : result.judgements) verdicts.push_back(judgement.value().verdict);
  return verdicts;
}

Scripted::Script refusing_sin(bool says_where) {
  return [=](const Case& program, const RunOptions&, Execution& execution) {
    const auto sin =
        std::ranges::find_if(program.body, [](const Statement& s) { return s.op->name == "sin"; });
    if (sin == program.body.end()) return;
    execution.compiled = raised("no sin");
    execution.refusal = "sin is declined";
    if (says_where) execution.failed_statement = static_cast<int>(sin - program.body.begin());
  };
}

TEST(Pack, GivesEachProgramTheJudgementThatItGetsAlone) {
  const std::vector<std::pair<Dialect, std::vector<std::string>>> setups = {
      {Dialect::Torch, {}},
      {Dialect::Torch, {"noop-alias", "strided-write", "lost-offset", "dead-view-write"}},
      {Dialect::Paddle, {"drop-inplace", "stale-view", "accept-illegal"}}};
  for (const auto& [dialect, faults] : setups) {
    const auto target = with_planted(faults, dialect);
    Generator generator({.dialect = dialect});
    std::vector<Trial> trials;
    for (std::uint64_t index = 0; index < 300; ++index) {
      Choices choices(5, index);
      Generated generated = generator.generate(choices);
      trials.push_back({std::move(generated.program), std::move(generated.reference)});
    }
    const PackResult packed = judge_packed(trials, *target, {.judge = {.strides = true}, .size = 16});
    int diverging = 0;
    for (std::size_t i = 0; i < trials.size(); ++i) {
      SCOPED_TRACE(testing::PrintToString(lines_of(trials[i].program)));
      const Judgement alone = judge(trials[i].program, *target, {.strides = true});
      const Judgement& share = packed.judgements[i].value();
      EXPECT_EQ(share.verdict, alone.verdict);
      EXPECT_EQ(share.kinds, alone.kinds);
      EXPECT_EQ(share.mismatch, alone.mismatch);
      EXPECT_EQ(share.execution.compiled.aliases, alone.execution.compiled.aliases);
      diverging += alone.verdict == Verdict::Diverge ? 1 : 0;
    }
    EXPECT_EQ(diverging > 10, !faults.empty());
    EXPECT_LT(packed.compiles, faults.empty() ? 150 : 250);
  }
}

TEST(Pack, FindsTheCulpritWithOrWithoutItsLine) {
  const auto trials = trials_calling({"neg", "abs", "cos", "exp", "neg", "sin", "abs", "cos"});
  for (const bool says_where : {true, false}) {
    Scripted target(refusing_sin(says_where));
    const PackResult result = judge_packed(trials, target, {.size = 8});
    std::vector<Verdict> expected(8, Verdict::Agree);
    expected[5] = Verdict::Refused;
    EXPECT_EQ(verdicts_of(result), expected);
    EXPECT_EQ(result.compiles, says_where ? 3 : 7);
    EXPECT_EQ(result.compiles, std::ssize(target.runs));
    EXPECT_TRUE(result.failed_packs.empty());
  }
}

TEST(Pack, StopsAtTheFirstWantedTrial) {
  Scripted target(refusing_sin(true));
  const auto is_refused = [](std::size_t, const Judgement& judgement) {
    return judgement.verdict == Verdict::Refused;
  };
  const PackResult result = judge_packed(trials_calling({"neg", "sin", "abs", "sin"}), target,
                                         {.size = 4, .is_wanted = is_refused});
  EXPECT_EQ(result.compiles, 2);
  EXPECT_TRUE(result.judgements[1].has_value());
  EXPECT_FALSE(result.judgements[3].has_value());
}

TEST(Pack, ReportsAPackThatFailsOnlyAsAWhole) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    if (calls(program, "sin") && calls(program, "cos")) {
      execution.compiled = ended(Observation::End::Crashed, "killed by SIGSEGV");
    }
  });
  const PackResult result = judge_packed(trials_calling({"sin", "cos", "neg", "abs"}), target, {.size = 4});
  EXPECT_EQ(verdicts_of(result), std::vector(4, Verdict::Agree));
  ASSERT_EQ(result.failed_packs.size(), 1U);
  const auto& [pack, judgement] = result.failed_packs.front();
  EXPECT_THAT(judgement.kinds, ElementsAre(Kind::Crash));
  EXPECT_THAT(print_body(pack),
              ElementsAre("p0000_y = p0000_x.sin()", "p0001_y = p0001_x.cos()", "return p0000_y, p0001_y"));
}

TEST(Pack, ARefusalOfOneProgramDoesNotExcuseAnother) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    if (calls(program, "sin")) execution.unpromised = "sin is not promised";
    if (calls(program, "neg")) execution.compiled.outputs.back().data[0] = Number::of_real(7);
  });
  EXPECT_THAT(verdicts_of(judge_packed(trials_calling({"sin", "neg"}), target, {.size = 2})),
              ElementsAre(Verdict::Agree, Verdict::Diverge));
}

TEST(Pack, StopsBeforeACompile) {
  Scripted target([](const Case&, const RunOptions&, Execution&) {});
  const PackResult result = judge_packed(trials_calling({"sin", "cos", "neg", "abs"}), target,
                                         {.size = 2, .stop = [&] { return !target.runs.empty(); }});
  EXPECT_EQ(result.compiles, 1);
  EXPECT_TRUE(result.judgements[1].has_value());
  EXPECT_FALSE(result.judgements[2].has_value());
}

TEST(Pack, AliasingAndWarmUpSignaturesGetSeparateClasses) {
  const auto class_of = [](const CaseParts& parts) {
    return packing_class(Analysis(
        make_case({"x: float32[2]", "y: float32[2]", "z: float32[3]"}, {"return x"}, parts), Dialect::Torch));
  };
  const std::set<std::string> classes = {
      class_of({.args = {"x", "y"}}), class_of({.setup = {"v = x[1:]"}, .args = {"x", "v"}}),
      class_of({.args = {"x"}, .warmup = {{"y"}}}), class_of({.args = {"x"}, .warmup = {{"z"}}})};
  EXPECT_EQ(classes.size(), 4U);
  EXPECT_EQ(class_of({.args = {"x", "y"}}), class_of({.setup = {"v = z[1:]"}, .args = {"x", "v"}}));
}

TEST(Pack, AProgramThatChangesAnArgumentsLayoutIsCompiledAlone) {
  Scripted target([](const Case&, const RunOptions&, Execution&) {});
  const auto compiles_beside = [&](const std::vector<std::string>& body) {
    std::vector<Trial> trials = trials_calling({"sin", "cos"});
    trials.push_back(trial_of(make_case({"x: float32[2, 3]"}, body)));
    return judge_packed(trials, target, {.size = 3}).compiles;
  };
  EXPECT_EQ(compiles_beside({"x.t_()"}), 2);
  EXPECT_EQ(compiles_beside({"same = x.contiguous()", "same.t_()"}), 2);
  EXPECT_EQ(compiles_beside({"v = x[:1]", "v.t_()"}), 1);
}

TEST(Pack, BypassesTheFrontEndOnlyIfItHasNothingSpecialToDo) {
  const auto can_bypass = [](const std::vector<std::string>& body) {
    return can_bypass_front_end(
        Analysis(make_case({"x: float32[2, 3]", "y: float32[3, 2]"}, body), Dialect::Torch));
  };
  EXPECT_TRUE(can_bypass({"v = x[0]", "v.add_(1)"}));
  EXPECT_TRUE(can_bypass({"t = x + 1", "t.t_()", "neg(t, out=y)"}));
  EXPECT_FALSE(can_bypass({"x.t_()"}));
  EXPECT_FALSE(can_bypass({"t = x + 1", "t.resize_(2)"}));
  EXPECT_FALSE(can_bypass({"v = y.t()", "neg(x, out=v)"}));
  EXPECT_FALSE(can_bypass({"m = x > 2", "t = x[m]"}));
  EXPECT_FALSE(can_bypass({"m = x > 9", "t = x[m]"}));
}

TEST(Passes, CanBeSwitchedOffForOneRunOfBuiltin) {
  const auto target = with_planted({"noop-alias"});
  const Case program = make_case({"x: float32[2]"}, {"y = x * 1", "return y"});
  std::vector<std::string> curing;
  for (const TargetPass& pass : target->info().passes) {
    if (judge(program, *target, {.run = {.disabled = {pass.name}}}).verdict == Verdict::Agree) {
      curing.push_back(pass.name);
    }
  }
  EXPECT_THAT(curing, ElementsAre("remove-noops"));
  EXPECT_EQ(judge(program, *target).verdict, Verdict::Diverge);
  EXPECT_THROW(judge(program, *target, {.run = {.disabled = {"inlining"}}}), std::invalid_argument);
}

}  // namespace
}  // namespace conform
