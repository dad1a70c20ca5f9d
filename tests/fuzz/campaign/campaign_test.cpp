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
    hooks_.start = [&](const TargetOptions&) { return std::make_unique<Scripted>(script, target_); };
    hooks_.warning = [&](const std::string& message) { warnings_.push_back(message); };
    return run_campaign(options_, hooks_);
  }
  nlohmann::json summary() const { return nlohmann::json::parse(read_file(options_.out / "summary.json")); }

  TargetInfo target_{.name = "builtin", .version = "scripted"};
  CampaignOptions options_;
  CampaignHooks hooks_;
  std::vector<std::string> warnings_;
};

TEST_F(ScriptedCampaign, ADivergenceThatAFreshWorkerDoesNotRepeatIsNotAFinding) {
  const CampaignProgress result = run([](const Case& program, const RunOptions& options, Execution& runs) {
    if (!options.fresh && calls(program, "add")) runs.compiled = raised("stale cache");
  });
  EXPECT_EQ(result.findings, 0);
  EXPECT_GT(summary()["unconfirmed"], 0);
}

TEST_F(ScriptedCampaign, DoesNotPassIfTheConfirmingRunFails) {
  const CampaignProgress result = run([](const Case& program, const RunOptions& options, Execution& runs) {
    if (calls(program, "add") && runs.eager.returned()) runs.compiled = raised("RuntimeError: oops");
    if (options.fresh) runs.failure = "no worker";
  });
  EXPECT_EQ(result.findings, 0);
  EXPECT_THAT(result.shortfalls, testing::ElementsAre(HasSubstr("neither confirmed nor ruled out")));
}

TEST_F(ScriptedCampaign, ReportsAHangButNotASlowProgram) {
  const auto needing = [](int factor) {
    return [factor](const Case& program, const RunOptions& options, Execution& runs) {
      if (calls(program, "add") && options.timeout_factor < factor)
        runs.compiled = ended(Observation::End::TimedOut, "");
    };
  };
  EXPECT_EQ(run(needing(10)).findings, 0);
  EXPECT_GT(run(needing(11)).findings, 0);
  EXPECT_EQ(summary()["findings"][0]["kinds"][0], "timeout");
}

TEST_F(ScriptedCampaign, ReferenceMismatchesAreReducedGroupedAndNotFindings) {
  for (const bool eager_only : {false, true}) {
    options_.eager_only = eager_only;
    const CampaignProgress result = run([](const Case& program, const RunOptions&, Execution& runs) {
      if (calls(program, "clone") && runs.eager.returned()) runs.eager = raised("RuntimeError: no kernel");
    });
    EXPECT_EQ(result.findings, 0);
    ASSERT_GT(result.reference_mismatches, 0);
    EXPECT_EQ(summary()["gaps"][0]["id"], "eager-raises-clone");
    EXPECT_EQ(summary()["gaps"][0]["hits"], result.reference_mismatches);
    const fs::path folder = options_.out / "gaps/eager-raises-clone";
    EXPECT_EQ(statement_count(read_case(folder / "case.json")), 1);
    EXPECT_THAT(read_file(folder / "report.md"),
                testing::AllOf(HasSubstr("engine:"), HasSubstr("no kernel")));
  }
}

TEST_F(ScriptedCampaign, CountsRefusalsByRuleAndIllegalProgramsSeparately) {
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

TEST_F(ScriptedCampaign, AHarnessErrorIsNotCountedAsJudgedAndWarnsOnce) {
  const CampaignProgress result = run(
      [](const Case&, const RunOptions&, Execution& runs) { runs.failure = "static fell back to eager"; });
  EXPECT_EQ(result.programs, 0);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("errors/1.json: static fell back")));
  EXPECT_NO_THROW(read_case(options_.out / "errors/1.json"));
}

TEST_F(ScriptedCampaign, ALargeCorpusDoesNotHideThatGeneratedProgramsFailToRun) {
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

TEST_F(ScriptedCampaign, ReportsADivergenceSeenJustBeforeItIsStopped) {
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

TEST_F(ScriptedCampaign, AnUnexaminedDivergenceIsCountedReportedAndSaved) {
  // The second error only appears once the first has been filed, and the campaign is stopped at that moment.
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

// A planted bug: a program that calls the op gets wrong values, if it returns any.
void corrupt_outputs(const Case& program, std::string_view op, Execution& runs) {
  if (!calls(program, op)) return;
  for (Array& output : runs.compiled.outputs) std::ranges::fill(output.data, Number::of_integer(0));
}

TEST_F(ScriptedCampaign, CountsCompilesAndSecondsByStep) {
  int compiles = 0;
  run([&](const Case& program, const RunOptions& options, Execution& runs) {
    compiles += options.eager_only ? 0 : 1;
    corrupt_outputs(program, "flip", runs);
  });
  int counted = 0;
  const nlohmann::json steps = summary()["steps"];
  for (const nlohmann::json& step : steps) counted += step["compiles"].get<int>();
  EXPECT_EQ(counted, compiles);
  EXPECT_EQ(steps["compare"]["compiles"], 300);
  EXPECT_GT(steps["reduce"]["compiles"], 0);
  EXPECT_GT(steps["generate"]["seconds"], 0);
  EXPECT_THAT(read_file(options_.out / "index.html"), HasSubstr("removing statements"));
}

TEST_F(ScriptedCampaign, ABugThatNoFaultSimulatesIsSteeredAwayFromButStillTested) {
  const auto hits = [&] {
    run([](const Case& program, const RunOptions&, Execution& runs) {
      if (calls(program, "flip") && runs.eager.returned())
        runs.compiled = raised("Error: no kernel can flip");
    });
    return summary()["findings"][0]["hits"].get<int>();
  };
  options_.programs = 1500;
  const int steered = hits();
  options_.without = {"steering"};
  EXPECT_GT(steered, 2);
  EXPECT_LT(steered, hits() / 3);
}

TEST_F(ScriptedCampaign, ManyJobsReduceOneErrorOnce) {
  options_.jobs = 8;
  options_.without = {"steering"};
  std::atomic<int> confirmations = 0;
  const CampaignProgress result = run([&](const Case& program, const RunOptions& options, Execution& runs) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    confirmations += options.fresh ? 1 : 0;
    if (calls(program, "flip") && runs.eager.returned()) runs.compiled = raised("Error: no kernel can flip");
  });
  EXPECT_EQ(result.findings, 1);
  EXPECT_GT(summary()["findings"][0]["hits"], 8);
  EXPECT_EQ(confirmations, 1);
}

TEST_F(ScriptedCampaign, FuzzesDuringTheReplayButDoesNotPassIfItIsUnfinished) {
  Case stored = make_case({"x: float32[2]"}, {"y = x + 1", "return y"});
  stored.notes = "true";
  options_.corpus = {options_.out / "given"};
  write_file(options_.corpus[0] / "0.json", print_case(stored));
  options_.time = std::chrono::seconds(1);
  const CampaignProgress result = run([&](const Case& program, const RunOptions&, Execution& runs) {
    if (program.notes.empty()) runs.compiled = ended(Observation::End::Crashed, "killed by SIGSEGV");
    if (!program.notes.empty()) std::this_thread::sleep_for(*options_.time);
  });
  EXPECT_EQ(summary()["checkpoint"]["generated"], 1);
  EXPECT_EQ(result.findings, 0);  // The rest of the corpus might have listed it as known.
  EXPECT_EQ(case_paths(options_.out / "pending").size(), 1);
  EXPECT_THAT(result.shortfalls, testing::Contains(HasSubstr("before the whole corpus")));
}

TEST_F(ScriptedCampaign, AKnownRaceStaysKnownWhenItsOwnCaseAgrees) {
  const auto racing = [](bool spares_corpus) {
    return [spares_corpus](const Case& program, const RunOptions& options, Execution& runs) {
      if (!options.disabled.empty() || (spares_corpus && !program.known.empty())) return;
      corrupt_outputs(program, "flip", runs);
      runs.varies = program.race;
    };
  };
  target_.passes = {{"threads"}};
  ASSERT_EQ(run(racing(false)).new_findings, 1);
  const nlohmann::json finding = summary()["findings"][0];
  Case known = read_case(options_.out / "findings" / finding["id"].get<std::string>() / "case.json");
  ASSERT_TRUE(known.race);
  known.known["builtin"] = {.kinds = {"value"}, .cause = finding["cause"].dump()};
  fs::remove_all(options_.out);
  options_.corpus = {options_.out / "given"};
  write_file(options_.corpus[0] / "race.json", print_case(known));

  const CampaignProgress result = run(racing(true));
  EXPECT_GT(summary()["verdicts"]["diverge"], 0);
  EXPECT_EQ(result.new_findings, 0);
  EXPECT_EQ(result.fixed, 0);
}

TEST_F(ScriptedCampaign, SavesItsCountsIfTheTargetIsLost) {
  int runs = 0;
  EXPECT_THROW(run([&](const Case&, const RunOptions&, Execution&) {
                 if (++runs > 5) throw TargetError("gone");
               }),
               TargetError);
  EXPECT_EQ(summary()["programs"], 5);
}

}  // namespace
}  // namespace conform
