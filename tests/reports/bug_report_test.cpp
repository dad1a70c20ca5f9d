#include "reports/bug_report.h"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/targets/target_file.h"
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

TEST(BugReport, SaysThatThereAreNoRandomNumbersOnlyIfThereAreNone) {
  Case program = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
  Scripted target([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = raised("KeyError: 'y'");
  });
  const Judgement judgement = judge(program, target);
  EXPECT_THAT(bug_report(program, {.name = "torch-aot"}, judgement), HasSubstr("uses no random numbers"));
  program.settings.random = Randomness::Pinned;
  EXPECT_THAT(bug_report(program, {.name = "torch-aot"}, judgement),
              AllOf(HasSubstr("draws random numbers"), Not(HasSubstr("uses no random numbers"))));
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

// The report on a compile error, which the diagnosis blames on `stage`.
std::string report_blaming(const TargetInfo& target, const std::string& stage,
                           const std::vector<std::pair<std::string, bool>>& shown_by_stage = {}) {
  const Case program = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
  Scripted raising([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = raised("KeyError: '{script}'");
  });
  const Judgement judgement = judge(program, raising);
  Judgement agreement;
  agreement.verdict = Verdict::Agree;
  std::vector<StageResult> stages;
  stages.reserve(shown_by_stage.size());
  for (const auto& [name, shows] : shown_by_stage) stages.push_back({name, shows ? judgement : agreement});
  return bug_report(program, target, judgement, stages, "", stage);
}

TEST(BugReport, ItGoesToTheProjectThatOwnsTheBlamedStage) {
  const auto goes_to = [](const std::string& project) {
    return HasSubstr("<https://github.com/" + project + "/issues/new");
  };
  const TargetInfo onnx{.name = "torch-onnx", .environment = "OS: Debian 12\nonnxruntime: 1.32.0"};
  EXPECT_THAT(report_blaming(onnx, "export"), AllOf(goes_to("pytorch/pytorch"), HasSubstr("### Error logs")));
  EXPECT_THAT(
      report_blaming(onnx, "conversion"),
      AllOf(goes_to("pytorch/pytorch"), testing::StartsWith(R"(# \[ONNX\] )"), Not(HasSubstr("label"))));
  EXPECT_THAT(report_blaming(onnx, "optimizer"), goes_to("microsoft/onnxscript"));
  EXPECT_THAT(report_blaming(onnx, "runtime"),
              AllOf(goes_to("microsoft/onnxruntime"), HasSubstr("### OS Version\n\nDebian 12\n"),
                    HasSubstr("Version or Commit ID\n\n1.32.0\n"), HasSubstr("KeyError: '{script}'")));
  EXPECT_THAT(report_blaming({.name = "torch-executorch"}, "export"), goes_to("pytorch/pytorch"));
  EXPECT_THAT(report_blaming({.name = "torch-executorch"}, "conversion"), goes_to("pytorch/executorch"));
  EXPECT_THAT(report_blaming({.name = "torch-openvino"}, "runtime"), goes_to("openvinotoolkit/openvino"));
  EXPECT_THAT(report_blaming({.name = "paddle-inference"}, "runtime"), goes_to("PaddlePaddle/Paddle"));

  // Without a diagnosis, the table of stages decides.
  EXPECT_THAT(
      report_blaming(onnx, "",
                     {{"export", true}, {"conversion", false}, {"optimizer", true}, {"runtime", true}}),
      AllOf(goes_to("microsoft/onnxscript"), HasSubstr("| stage |")));
}

TEST(BugReport, ABugInTheUsersStageIsNotSentToTheFramework) {
  const auto target_with = [](const std::string& keys) {
    const std::string file = R"({"format": 1, "extends": "torch-aot", "backend": "chip:go")" + keys + "}";
    return TargetInfo{.custom = std::make_shared<FrameworkTarget>(restore_target({file}))};
  };
  EXPECT_THAT(report_blaming(target_with(""), "chip:go"), Not(HasSubstr("File this report")));
  const TargetInfo chip = target_with(R"(, "trackers": [{"name": "Chip", "url": "https://example.org/new",
      "stages": ["chip:go"], "form": {"Steps": "{script}"}}])");
  EXPECT_THAT(report_blaming(chip, "chip:go"),
              HasSubstr("with Chip: <https://example.org/new>\n\n### Steps\n"));
  EXPECT_THAT(report_blaming(chip, "aot_eager"), HasSubstr("with PyTorch"));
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
