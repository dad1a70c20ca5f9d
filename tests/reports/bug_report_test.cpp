#include "reports/bug_report.h"

#include <gmock/gmock.h>

#include <cmath>

#include "reports/cause_report.h"
#include "reports/repro.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kFuzzerLabel = "topic: fuzzer";

// The report on a compiler that adds `error` to the first element of the first output.
std::string report_of_error(const std::string& input, const std::vector<std::string>& body, double error) {
  const Case program = make_case({input}, body);
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) {
    Array& output = execution.compiled.outputs[0];
    const double wrong = output.real(0) + error;
    output.data[0] =
        is_integral(output.dtype) ? Number::of_integer(std::lround(wrong)) : Number::of_real(wrong);
  });
  const Judgement judgement = judge(program, target);
  EXPECT_EQ(judgement.verdict, Verdict::Diverge);
  return bug_report(program, {.name = "torch-inductor"}, judgement);
}

TEST(BugReport, TheFuzzerLabelNeedsTheDefaultTolerances) {
  const std::vector<std::string> exact = {"y = x + 1", "return y"};
  EXPECT_THAT(report_of_error("x: float32[2]", exact, 1), HasSubstr(kFuzzerLabel));
  EXPECT_THAT(report_of_error("x: float32[2]", exact, 0x1p-20),
              AllOf(HasSubstr("rtol=0"), HasSubstr("not the defaults"), Not(HasSubstr(kFuzzerLabel))));
  EXPECT_THAT(report_of_error("x: float64[2]", {"y = x.sin()", "return y"}, 1e-8),
              AllOf(Not(HasSubstr("beyond the default")), Not(HasSubstr(kFuzzerLabel))));
}

TEST(BugReport, TheFuzzerLabelRulesOutIndicesOfFloats) {
  EXPECT_THAT(report_of_error("x: float32[2]", {"v, i = x.sort()", "y = i + 1", "return y"}, 1),
              AllOf(HasSubstr("compares indices"), Not(HasSubstr(kFuzzerLabel))));
  EXPECT_THAT(report_of_error("x: float32[2]", {"v, i = x.sort()", "return v"}, 1), HasSubstr(kFuzzerLabel));
  EXPECT_THAT(report_of_error("x: int64[2]", {"y = x.sum()", "return y"}, 1), HasSubstr(kFuzzerLabel));
}

TEST(BugReport, TheFuzzerLabelNeedsABaseline) {
  const Case program = make_case({"x: float32[2]"}, {"n = x.to(int8)", "y = n + 256", "return y"});
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) {
    execution.eager = execution.compiled =
        evaluate(make_case({"x: float32[2]"}, {"y = x.to(int8)", "return y"}), Dialect::Torch).observation;
    execution.compiled.outputs[0].data[0] = Number::of_integer(9);
  });
  EXPECT_THAT(bug_report(program, {.name = "torch-aot"}, judge(program, target)),
              AllOf(HasSubstr("no float64 reference"), Not(HasSubstr(kFuzzerLabel))));
}

TEST(BugReport, AnErrorComesWithItsTraceback) {
  const Case program = make_case({"x: float32[2]"}, {"y = x.argmax()", "return y"});
  const std::string traceback = "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'y'";
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = raised("KeyError: 'y'");
    execution.traceback = traceback;
  });
  const Judgement judgement = judge(program, target);
  EXPECT_THAT(bug_report(program, {.name = "paddle"}, judgement), HasSubstr(traceback));
  EXPECT_THAT(bug_report(program, {.name = "torch-aot"}, judgement),
              AllOf(HasSubstr("### Error logs\n\n```text\n" + traceback), HasSubstr(kFuzzerLabel)));
}

TEST(BugReport, ALongEnvironmentIsFoldedUnderTheVersion) {
  const Case program = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
  Scripted target([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = raised("KeyError: 'y'");
  });
  EXPECT_THAT(
      bug_report(program, {.name = "torch-aot", .version = "torch 2.16.0", .environment = "OS: Linux"},
                 judge(program, target)),
      HasSubstr("torch 2.16.0\n\n<details><summary>Environment</summary>\n\n```text\nOS: Linux\n```"));
}

TEST(BugReport, AStageIsNamedAfterItsComponent) {
  EXPECT_EQ(blame_text({.stage = "eager"}), "Dynamo (backend eager)");
  EXPECT_EQ(blame_text({.stage = "inductor", .passes = {"reinplace"}}), "the pass reinplace of Inductor");
  EXPECT_EQ(blame_text({.stage = "mychip"}), "mychip");
}

TEST(Repro, ComparesStridesIfTheCaseOrItsRecordAsks) {
  const auto compares_strides = [](const Case& program) {
    return repro_script(program, {.name = "torch-aot"}, {}).find("strides of result") != std::string::npos;
  };
  Case program = make_case({"x: float32[2, 2]"}, {"y = x + 1", "return y"});
  EXPECT_FALSE(compares_strides(program));
  program.known["torch-aot"].since = {{.kinds = {"stride"}, .version = "2.16.0"}};
  EXPECT_TRUE(compares_strides(program));
  program.known.clear();
  program.strides = true;
  EXPECT_TRUE(compares_strides(program));
}

}  // namespace
}  // namespace conform
