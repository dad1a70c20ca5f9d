#include <gmock/gmock.h>

#include "engine/program/case_file.h"
#include "fuzz/campaign/campaign.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A campaign on a fake target that has a pass, against a fake baseline that has none.
class AimedCampaign : public testing::Test {
 protected:
  void SetUp() override {
    std::string path = testing::TempDir() + "around-XXXXXX";
    ASSERT_NE(mkdtemp(path.data()), nullptr);
    options_ = {.out = path, .programs = 200};
    options_.target.baseline = std::make_shared<TargetOptions>();
  }
  void TearDown() override { std::filesystem::remove_all(options_.out); }

  CampaignSummary run(const std::function<bool(const Case&)>& fires,
                      const std::string& usual_code = "usual") {
    const auto generating = [=](bool has_pass) {
      return [=](const Case& program, const RunOptions& options, Execution& execution) {
        if (options.every_stage) execution.code = has_pass && fires(program) ? "fused" : usual_code;
      };
    };
    baseline_ = std::make_unique<Scripted>(generating(false));
    CampaignHooks hooks{.warning = [&](const std::string& message) { warnings_.push_back(message); }};
    hooks.start = [&](const TargetOptions&) {
      auto target = std::make_unique<Scripted>(generating(true), TargetInfo{.name = "builtin", .pack = 10});
      target->against = baseline_.get();
      return target;
    };
    run_campaign(options_, hooks);
    return read_summary(options_.out / "summary.json");
  }

  void aim_at(const std::vector<std::string>& ops) {
    for (const std::string& op : ops)
      options_.around.push_back({op, make_case({"x: float32[2, 3]"}, {"y = x." + op + "()", "return y"})});
  }

  CampaignOptions options_;
  std::unique_ptr<Scripted> baseline_;
  std::vector<std::string> warnings_;
};

bool has_sigmoid(const Case& program) { return calls(program, "sigmoid"); }
bool never_fires(const Case& /*program*/) { return false; }

TEST_F(AimedCampaign, SpendsMostOfItsProgramsOnTheSeedThatIsReached) {
  aim_at({"sin", "cos", "abs", "neg", "tanh", "sigmoid"});
  const CampaignSummary summary = run(has_sigmoid);
  EXPECT_GT(summary.reached, 160);
  EXPECT_EQ(summary.reached, summary.coverage.ops.at("sigmoid"));
  EXPECT_THAT(summary.shortfalls, IsEmpty());
}

TEST_F(AimedCampaign, FindsTheMutantsThatAreReachedIfNoSeedIs) {
  aim_at({"sigmoid"});
  const CampaignSummary summary = run([](const Case& program) {
    return has_sigmoid(program) && is_float(program.inputs[0].value.dtype) &&
           program.inputs[0].value.dtype != DType::Float32;
  });
  EXPECT_GT(summary.reached, 80);
}

TEST_F(AimedCampaign, ReachingNothingIsAShortfallOnlyWithSeeds) {
  EXPECT_THAT(run(never_fires).shortfalls, IsEmpty());
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("no program reached")));
  EXPECT_LT(baseline_->runs.size(), 100);  // It compiles whole packs.
  aim_at({"sin"});
  const CampaignSummary summary = run(never_fires);
  EXPECT_EQ(summary.reached, 0);
  EXPECT_THAT(summary.shortfalls, ElementsAre(HasSubstr("no program reached")));
}

TEST_F(AimedCampaign, CountsOnlyTheReachedProgramsOfAPackAndThenMutatesThem) {
  options_.programs = 600;
  const CampaignSummary summary = run([](const Case& program) {
    return std::ranges::count(program.body, "cumsum", [](const Statement& line) { return line.op->name; }) >
           0;
  });
  EXPECT_GT(summary.reached, 100);
  EXPECT_LE(summary.reached, summary.coverage.ops.at("cumsum") + summary.illegal_verdicts.at("agree"));
  EXPECT_LT(summary.reached, 400);
}

TEST_F(AimedCampaign, StopsAskingABaselineThatDiffersEverywhere) {
  aim_at({"sin"});
  EXPECT_EQ(run([](const Case&) { return true; }).reached, 200);
  EXPECT_EQ(baseline_->runs.size(), 3);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("every program counts as reached")));
}

TEST_F(AimedCampaign, CountsNothingIfNeitherSideShowsItsCode) {
  aim_at({"sin"});
  const CampaignSummary summary = run(never_fires, "");
  EXPECT_EQ(summary.reached, std::nullopt);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("neither side shows")));
}

}  // namespace
}  // namespace conform
