#include "fuzz/campaign/campaign.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "fuzz/campaign/backlog.h"
#include "fuzz/campaign/budget.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

Lead lead_of(const std::vector<std::string>& body) {
  const Case program = make_case({"a: float32[2, 2]", "b: float32[2]"}, body);
  return {program, judge(program, *with_planted({"drop-inplace", "stale-view"}, Dialect::Paddle)),
          Dialect::Paddle, 0};
}

TEST(Backlog, ARareClueGoesFirstThoughItsProgramShowsACommonBugToo) {
  Backlog backlog;
  backlog.learn_pattern({.symptom = "wrong", .roles = {"write"}}, "common");
  backlog.add(lead_of({"v = a[0]", "a[0] = 7", "b.add_(b)", "return b, v"}));
  int dropped = 0;
  for (int i = 0; i < 500; ++i) {
    if (const auto choice = backlog.add(lead_of({"b.add_(b)"})))
      dropped += choice->repeats == "common" ? 1 : 0;
  }
  EXPECT_GT(dropped, 400);

  const auto choice = backlog.take(false);
  ASSERT_TRUE(choice);
  EXPECT_THAT(choice->lead.clues[choice->clue].outline.roles,
              testing::ElementsAre("assign", "assign_base", "view"));
  EXPECT_FALSE(backlog.take(false));
  EXPECT_EQ(backlog.take(true)->repeats, "common");
}

TEST(Backlog, APlainPatternSwallowsAFurtherRoleOnlyOnEvidence) {
  Backlog backlog;
  backlog.learn_pattern({.symptom = "wrong", .roles = {"assign"}}, "plain");
  const Lead stale = lead_of({"v = a[0]", "a[0] = 7", "t = v * 2", "return t"});
  for (int i = 0; i < 2; ++i) {
    backlog.add(stale);
    ASSERT_TRUE(backlog.take(false));
    backlog.learn_outcome(stale.clues[0].outline, "plain", false);
  }
  backlog.add(stale);
  EXPECT_FALSE(backlog.take(false));
}

TEST(Backlog, CluesThatKeepLeadingToOneFindingBecomeRepeats) {
  Backlog backlog;
  const Lead lead = lead_of({"b.add_(b)"});
  for (int i = 0; i < 3; ++i) {
    backlog.add(lead);
    ASSERT_TRUE(backlog.take(false));
    backlog.learn_outcome(lead.clues[0].outline, "other", false);
  }
  backlog.add(lead);
  EXPECT_FALSE(backlog.take(false));
  EXPECT_EQ(backlog.take(true)->repeats, "other");
}

TEST(Budget, GivesReductionAThirdAndRepeatsAFifth) {
  Budget budget(std::chrono::seconds(90), 2);
  EXPECT_TRUE(budget.allows_novel(0));
  budget.spend(40, 0);
  EXPECT_FALSE(budget.allows_repeats(90, 1'000'000));
  EXPECT_TRUE(budget.allows_novel(90));
  budget.spend(20, 0);
  EXPECT_FALSE(budget.allows_novel(90));
}

class ScriptedCampaign : public testing::Test {
 protected:
  void SetUp() override {
    std::string path = testing::TempDir() + "campaign-XXXXXX";
    ASSERT_NE(mkdtemp(path.data()), nullptr);
    options_ = {.out = path, .programs = 300};
  }
  void TearDown() override { fs::remove_all(options_.out); }

  CampaignProgress run(const Scripted::Script& script) {
    hooks_.start = [&](const TargetOptions&) { return std::make_unique<Scripted>(script); };
    hooks_.warning = [&](const std::string& message) { warnings_.push_back(message); };
    return run_campaign(options_, hooks_);
  }
  nlohmann::json summary() const { return nlohmann::json::parse(read_file(options_.out / "summary.json")); }

  CampaignOptions options_;
  CampaignHooks hooks_;
  std::vector<std::string> warnings_;
};

TEST_F(ScriptedCampaign, WhatAFreshWorkerDoesNotRepeatIsNoFinding) {
  const CampaignProgress result = run([](const Case& program, const RunOptions& options, Execution& runs) {
    if (!options.fresh && calls(program, "add")) runs.compiled = raised("stale cache");
  });
  EXPECT_EQ(result.findings, 0);
  EXPECT_GT(summary()["unconfirmed"], 0);
}

TEST_F(ScriptedCampaign, ASlowProgramIsNoFindingButAHangIs) {
  const auto needing = [](int patience) {
    return [patience](const Case& program, const RunOptions& options, Execution& runs) {
      if (calls(program, "add") && options.patience < patience)
        runs.compiled = ended(Observation::End::TimedOut, "");
    };
  };
  EXPECT_EQ(run(needing(10)).findings, 0);
  EXPECT_GT(run(needing(11)).findings, 0);
  EXPECT_EQ(summary()["findings"][0]["kinds"][0], "timeout");
}

TEST_F(ScriptedCampaign, GapsAreReducedGroupedAndKeptApartFromFindings) {
  for (const bool eager_only : {false, true}) {
    options_.eager_only = eager_only;
    const CampaignProgress result = run([](const Case& program, const RunOptions&, Execution& runs) {
      if (calls(program, "clone") && runs.eager.returned()) runs.eager = raised("RuntimeError: no kernel");
    });
    EXPECT_EQ(result.findings, 0);
    ASSERT_GT(result.reference_gaps, 0);
    EXPECT_EQ(summary()["gaps"][0]["id"], "eager-raises-clone");
    EXPECT_EQ(summary()["gaps"][0]["hits"], result.reference_gaps);
    const fs::path folder = options_.out / "gaps/eager-raises-clone";
    EXPECT_EQ(statement_count(read_case(folder / "case.json")), 1);
    EXPECT_THAT(read_file(folder / "report.md"),
                testing::AllOf(HasSubstr("engine:"), HasSubstr("no kernel")));
  }
}

TEST_F(ScriptedCampaign, RefusalsAreCountedByRuleAndIllegalProgramsApart) {
  run([](const Case&, const RunOptions&, Execution& runs) {
    if (!runs.eager.returned()) return;
    runs.compiled = raised("declined");
    runs.refusal = "a rule";
  });
  const int illegal = summary()["illegal_verdicts"]["agree"];
  EXPECT_GT(illegal, 0);
  EXPECT_EQ(summary()["verdicts"]["refused"], 300 - illegal);
  EXPECT_EQ(summary()["rules"]["refused"]["a rule"], 300 - illegal);
}

TEST_F(ScriptedCampaign, AnErrorIsNotJudgedAndIsShownOnce) {
  const CampaignProgress result = run(
      [](const Case&, const RunOptions&, Execution& runs) { runs.failure = "static fell back to eager"; });
  EXPECT_EQ(result.programs, 0);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("errors/1.json: static fell back")));
  EXPECT_NO_THROW(read_case(options_.out / "errors/1.json"));
}

TEST_F(ScriptedCampaign, MostlyErrorsAreTooLittleHoweverLargeTheCorpus) {
  const auto falls_back = [](const Case& program, const RunOptions&, Execution& runs) {
    if (program.notes.empty()) runs.failure = "static fell back to eager";
  };
  Case compiles = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
  compiles.notes = "true";
  options_.programs = 30;
  options_.ideas.mutation = false;
  options_.corpus = {options_.out / "given"};
  write_file(options_.corpus[0] / "0.json", print_case(compiles));
  EXPECT_THAT(run(falls_back).shortfalls, testing::ElementsAre(HasSubstr("only 1 of 31 programs")));
  for (int copy = 1; copy < 40; ++copy)
    write_file(options_.corpus[0] / (std::to_string(copy) + ".json"), print_case(compiles));
  EXPECT_THAT(run(falls_back).shortfalls, testing::ElementsAre(HasSubstr("only 0 of 30 generated programs")));
}

TEST_F(ScriptedCampaign, StoppedAtItsFirstDivergenceItStillReportsIt) {
  std::atomic<bool> stop = false;
  hooks_.stop = &stop;
  const CampaignProgress result = run([&](const Case& program, const RunOptions&, Execution& runs) {
    if (!calls(program, "add") || !runs.eager.returned()) return;
    runs.compiled = raised("RuntimeError: oops");
    stop = true;
  });
  EXPECT_EQ(result.new_findings, 1);
  EXPECT_LT(result.programs, 300);
}

TEST_F(ScriptedCampaign, ATargetThatIsLostLeavesWhatWasCounted) {
  int runs = 0;
  EXPECT_THROW(run([&](const Case&, const RunOptions&, Execution&) {
                 if (++runs > 5) throw TargetError("gone");
               }),
               TargetError);
  EXPECT_EQ(summary()["programs"], 5);
}

}  // namespace
}  // namespace conform
