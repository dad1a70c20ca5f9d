#include "fuzz/campaign/campaign.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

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

TEST_F(ScriptedCampaign, WhatCannotBeConfirmedForAnErrorIsNoPass) {
  const CampaignProgress result = run([](const Case& program, const RunOptions& options, Execution& runs) {
    if (calls(program, "add") && runs.eager.returned()) runs.compiled = raised("RuntimeError: oops");
    if (options.fresh) runs.failure = "no worker";
  });
  EXPECT_EQ(result.findings, 0);
  EXPECT_THAT(result.shortfalls, testing::ElementsAre(HasSubstr("neither confirmed nor ruled out")));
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

TEST_F(ScriptedCampaign, WhatThereIsNoTimeToExamineIsCountedShownAndKept) {
  // The second error first comes when the first has its finding, and the campaign is stopped there and then.
  std::atomic<bool> stop = false;
  std::atomic<bool> has_finding = false;
  std::atomic<bool> has_seen_stop = false;
  hooks_.stop = &stop;
  hooks_.finding = [&](const Finding&) { has_finding = true; };
  hooks_.progress = [&, reports = 0](const CampaignProgress&) mutable {
    has_seen_stop = stop && ++reports > 1;
  };
  const CampaignProgress result = run([&](const Case& program, const RunOptions&, Execution& runs) {
    if (!calls(program, "add") || !runs.eager.returned()) return;
    runs.compiled =
        raised(has_finding ? "RuntimeError: quite another error here" : "RuntimeError: the first error here");
    if (has_finding && !stop.exchange(true)) {
      while (!has_seen_stop) std::this_thread::yield();
    }
  });
  EXPECT_EQ(result.findings, 1);
  EXPECT_EQ(summary()["findings"][0]["hits"], 1);
  EXPECT_EQ(summary()["unreduced"], 1);
  EXPECT_THAT(read_file(options_.out / "index.html"),
              HasSubstr("time ran out before 1 divergence had been examined"));
  EXPECT_EQ(case_paths(options_.out / "pending").size(), 1);
  EXPECT_TRUE(calls(read_case(options_.out / "unreduced/raises.json"), "add"));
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
