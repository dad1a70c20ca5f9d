#include "reports/explain.h"

#include <gmock/gmock.h>

#include "engine/program/parser.h"
#include "engine/targets/builtin.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::HasSubstr;
using testing::Not;

Reference traced(const Case& program) { return evaluate(program, Dialect::Torch, {.trace = true}); }

std::string steps_of(const Case& program) { return explain_steps(program, traced(program)); }

// The verdict, and where the runs diverge, with a fault planted.
std::string explain_with(const std::string& fault, const Case& program) {
  const auto target = make_builtin({.faults = {fault}});
  const Judgement judgement = judge(program, traced(program), *target);
  return explain_verdict(program, judgement, Dialect::Torch) +
         explain_first_divergence(program, judgement, *target);
}

TEST(ExplainSteps, ShowsValuesLayoutsSharingAndWhichWriteAReadSees) {
  const std::string text = steps_of(
      make_case({"x: float32[2, 2]"}, {"t = x.t()", "row = x[1]", "row.neg_()", "r = t * 2", "return r"}));
  EXPECT_THAT(text, HasSubstr("strides [1, 2], offset 0; shares memory with x\n"));
  EXPECT_THAT(text, HasSubstr("strides [1], offset 2; shares memory with x, t\n"));
  EXPECT_THAT(text, HasSubstr("reads row, as given\n       writes 2 elements of row\n"));
  EXPECT_THAT(text, HasSubstr("reads t, as written by line 3\n"));
  EXPECT_THAT(text, HasSubstr("[[2, -6], [4, -8]], as written by line 4\n"));
}

TEST(ExplainSteps, DisjointViewsShareNothingAndSeeNoneOfEachOthersWrites) {
  const std::string text =
      steps_of(make_case({"x: float32[4]"}, {"a = x[::2]", "b = x[1::2]", "a.neg_()", "r = b * 2"}));
  EXPECT_THAT(text, HasSubstr("offset 1; shares memory with x\n"));
  EXPECT_THAT(text, HasSubstr("reads b, as given\n"));
}

TEST(ExplainSteps, FollowsSetupAndWarmUpCalls) {
  const std::string text = steps_of(
      make_case({"x: float32[2]"}, {"a.neg_()"}, {.setup = {"a = x[1:]"}, .args = {"a"}, .warmup = {{"x"}}}));
  EXPECT_THAT(text, HasSubstr("setup\n  1  a = x[1:]\n"));
  EXPECT_THAT(text, HasSubstr("warm-up call f(x)\n"));
  EXPECT_THAT(text, HasSubstr("call f(a)\n  1  a.neg_()\n       reads a, as written by warm-up line 1\n"));
}

TEST(ExplainSteps, EndsAtTheStatementThatTheReferenceRejects) {
  const std::string text = steps_of(make_case({"x: int64[2]"}, {"x.add_(0.5)", "r = x * 2"}));
  EXPECT_THAT(text, HasSubstr("  1  x.add_(0.5)\n       the reference engine stops: program line 1: add_: "));
  EXPECT_THAT(text, Not(HasSubstr("x * 2")));
}

TEST(ExplainFirstDivergence, NamesTheFirstWrongResultAndTheSideThatIsRight) {
  const std::string text = explain_with(
      "sunk-read",
      make_case({"x: float32[2]"}, {"t = x * 2", "x.neg_()", "u = t + 1", "r = u.sum()", "return r"}));
  EXPECT_THAT(text, HasSubstr("The runs first diverge at line 3, `u = t + 1`"));
  EXPECT_THAT(text,
              HasSubstr("output u, as written by line 3; the reference engine agrees with the eager run\n"));
  EXPECT_THAT(text, testing::ContainsRegex("eager +float32.*\\[3, 5\\]\n +compiled +float32.*\\[-1, -3\\]"));
}

TEST(ExplainFirstDivergence, NamesTensorsThatShareMemoryOnOneSide) {
  EXPECT_THAT(explain_with("noop-alias", make_case({"x: float32[2]"}, {"r = x * 1", "return r"})),
              HasSubstr("input x and output r share memory only in the compiled run; the reference engine "
                        "agrees with the eager run"));
}

TEST(ExplainFirstDivergence, NamesTheStatementThatOneSideRejects) {
  const std::string text =
      explain_with("accept-illegal", make_case({"x: int64[2]"}, {"r = x * 2", "r.add_(0.5)", "return r"}));
  EXPECT_THAT(text, HasSubstr("The runs first diverge at line 2"));
  EXPECT_THAT(text, HasSubstr("compiled  returns"));
}

TEST(ExplainFirstDivergence, NamesTheStatementThatOverwritesAnEarlierResult) {
  EXPECT_THAT(explain_with("early-reuse", make_case({"x: float32[2]"},
                                                    {"t = x * 2", "v = t[1:]", "r = x * 3", "return v, r"})),
              HasSubstr("The runs first diverge at line 3, `r = x * 3`"));
}

TEST(ExplainFirstDivergence, NeedsFewRunsForALongProgram) {
  std::vector<std::string> lines = {"t0 = x + 1"};
  for (int i = 1; i < 200; ++i)
    lines.push_back("t" + std::to_string(i) + " = t" + std::to_string(i - 1) +
                    (i == 149 ? ".neg()" : " + 1"));
  lines.emplace_back("return t199");
  const Case program = make_case({"x: float32[2]"}, lines);
  // The planted fault makes every program that reaches the `neg` raise.
  Scripted target([](const Case& tried, const RunOptions&, Execution& execution) {
    if (tried.body.size() >= 150) execution.compiled = {.end = Observation::End::Raised, .error = "planted"};
  });
  const Judgement judgement = judge(program, traced(program), target);
  target.runs.clear();
  EXPECT_THAT(explain_first_divergence(program, judgement, target),
              HasSubstr("The runs first diverge at line 150, `t149 = t148.neg()`"));
  EXPECT_LE(target.runs.size(), 32);
}

}  // namespace
}  // namespace conform
