#include "engine/targets/target_file.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "engine/program/options.h"
#include "engine/support/error.h"
#include "engine/targets/compile_step.h"

namespace conform {
namespace {

using testing::ElementsAre;

std::vector<std::string> stages_of(const FrameworkTarget& target) {
  std::vector<std::string> names;
  names.reserve(target.stages.size());
  for (const Stage& stage : target.stages) names.push_back(stage.name);
  return names;
}

TEST(TargetFile, ANewStageComesAfterTheTargetThatItExtends) {
  EXPECT_THAT(stages_of(with_backend(nullptr, "chip:go")), ElementsAre("eager", "aot_eager", "chip:go"));
  EXPECT_THAT(stages_of(with_backend(find_framework_target("torch-inductor"), "chip:go")),
              ElementsAre("eager", "aot_eager", "inductor", "chip:go"));
  EXPECT_THAT(stages_of(*find_framework_target("torch-aotinductor")),
              ElementsAre("torch-export", "aotinductor"));
  EXPECT_THAT(stages_of(*find_framework_target("torch-export")), ElementsAre());
  EXPECT_EQ(with_backend(nullptr, "inductor").name, "torch-inductor");
}

TEST(TargetFile, AScriptGetsTheTargetThatMatchesMostOfItsArguments) {
  const auto chosen = [](Dialect dialect, const Options& arguments) {
    return target_for_script(dialect, arguments).name;
  };
  EXPECT_EQ(chosen(Dialect::Torch, {{"backend", "\"inductor\""}, {"dynamic", "null"}}), "torch-inductor");
  EXPECT_EQ(chosen(Dialect::Torch, {{"backend", "\"ours\""}}), "torch-aot");
  EXPECT_EQ(chosen(Dialect::Paddle, {{"full_graph", "true"}}), "paddle");
  EXPECT_EQ(chosen(Dialect::Paddle, {{"full_graph", "false"}}), "paddle-sot");
}

TEST(TargetFile, AWorkaroundMustChangeSomethingInAKnownStage) {
  const auto read = [](const std::string& workaround) {
    return [=] {
      restore_target({R"({"format": 1, "extends": "torch-aot", "workarounds": [)" + workaround + "]}"});
    };
  };
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  EXPECT_THAT(read("{}"), ThrowsMessage<CaseError>(HasSubstr("workaround 1: it changes nothing")));
  EXPECT_THAT(read(R"({"stage": "eagr", "set": {"a:b": 1}})"),
              ThrowsMessage<CaseError>(HasSubstr("did you mean 'eager'")));
}

TEST(TargetFile, ATrackerNeedsKnownStagesAndPlaceholders) {
  const auto read = [](const std::string& keys) {
    return [=] {
      restore_target(
          {R"({"format": 1, "extends": "torch-aot", "trackers": [{"name": "Chip", )" + keys + "}]}"});
    };
  };
  const auto says = [](const char* text) {
    return testing::ThrowsMessage<CaseError>(testing::HasSubstr(text));
  };
  const std::string url = R"("url": "https://example.org/new", )";
  EXPECT_THAT(read(url + R"("form": {"Steps": "{scrip}"})"),
              says("tracker 1: form: Steps: unknown placeholder"));
  EXPECT_THAT(read(url + R"("form": {"Logs": "{error}"})"), says("no field has {script}"));
  EXPECT_THAT(read(url + R"("form": {"Steps": "{script}"}, "stages": ["eagr"])"),
              says("did you mean 'eager'"));
  EXPECT_THAT(read(R"("url": "example.org", "form": {"Steps": "{script}"})"),
              says("url: expected an address"));
}

TEST(TargetFile, ATargetsOptionsApplyOnlyToItsOwnStage) {
  const FrameworkTarget& wrapper = *find_framework_target("torch-inductor-cpp-wrapper");
  const Case varied{.options = {{"max_fusion_size", "2"}}};
  const auto on = [&](const char* stage) { return compile_step(wrapper, varied, stage).expression; };
  const std::string start = "torch.compile(f, backend=\"inductor\", fullgraph=True, dynamic=False, options=";
  EXPECT_EQ(on(""), start + R"({"cpp_wrapper": True, "max_fusion_size": 2}))");
  EXPECT_EQ(on("inductor"), start + R"({"max_fusion_size": 2}))");
  EXPECT_EQ(on("eager"), R"(torch.compile(f, backend="eager", fullgraph=True, dynamic=False))");
}

TEST(TargetFile, AnOptionValueIsQuotedAndNeverRunAsCode) {
  const FrameworkTarget target =
      with_options(*find_framework_target("paddle"), {parse_option("k=\"); {backend}\n{options} #")});
  EXPECT_EQ(compile_step(target, {}).set_options,
            R"(paddle.set_flags({"k": "\"); {backend}\n{options} #"}))");
}

TEST(TargetFile, AnOptionReadsBackFromItsText) {
  for (const char* text : {"k=1", "k=true", "k=word", "k=\"1\"", "k=\"True\"", "k=[1,null]", "k=", "k=a=b"}) {
    const auto [key, value] = parse_option(text);
    EXPECT_EQ(option_text(key, value), text);
  }
  EXPECT_EQ(parse_option("k=False").second, "false");
}

TEST(TargetFile, ATargetIsRestoredFromItsAdditions) {
  const FrameworkTarget target = with_options(with_backend(nullptr, "chip.lower:go"), {{"fast", "true"}});
  const CompileStep step = compile_step(restore_target(target.additions), {});
  EXPECT_EQ(step.imports, "import chip.lower\n");
  EXPECT_EQ(
      step.expression,
      R"(torch.compile(f, backend=chip.lower.go, fullgraph=True, dynamic=False, options={"fast": True}))");
}

TEST(TargetFile, AnyValueUnderAnyKeyIsReadOrRefused) {
  const Json keys = Json::parse(R"(["name", "python", "environment", "modules", "path", "backend", "compile",
      "compile_dynamic", "helper", "stage", "stages", "switches", "options", "set_options", "vary", "ops", "dtypes",
      "refusals", "unless", "pack", "adapter", "models", "set", "stub", "keywords", "a:b",
      "workarounds", "arguments", "script_arguments", "trackers"])");
  const Json leaves =
      Json::parse(R"j([null, true, -1, 2.5, "", "eager", "a:b", "g(f, {backend}, o={options})", "add"])j");
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded.
  const auto any = [&](const Json& list) { return list[random() % list.size()]; };
  const std::function<Json(int)> value = [&](int depth) -> Json {
    const auto kind = depth == 0 ? 0 : random() % 3;
    if (kind == 0) return any(leaves);
    if (kind == 1) return Json::array({value(depth - 1)});
    return {{"name", value(0)}, {any(keys), value(depth - 1)}};
  };
  int read = 0;
  for (int round = 0; round < 1000; ++round) {
    const Json file = {
        {"extends", round % 2 == 0 ? "torch-aot" : "paddle"}, {any(keys), value(3)}, {any(keys), value(1)}};
    try {
      compile_step(restore_target({file.dump()}), {});
      ++read;
    } catch (const CaseError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(read, 10);
}

}  // namespace
}  // namespace conform
