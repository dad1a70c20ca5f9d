// Tests packs, fast paths and pass switches on the real target that CONFORM_TARGET and CONFORM_PYTHON name.

#include <gmock/gmock.h>

#include <cstdlib>
#include <map>
#include <set>

#include "engine/program/calls.h"
#include "engine/program/case_file.h"
#include "engine/program/parser.h"
#include "engine/support/files.h"
#include "fuzz/generator/generator.h"
#include "oracle/verdict/pack.h"
#include "oracle/verdict/status.h"
#include "reports/repro.h"

namespace conform {
namespace {

class Framework : public testing::Test {
 public:
  static void SetUpTestSuite() {
    const char* name = std::getenv("CONFORM_TARGET");
    const char* python = std::getenv("CONFORM_PYTHON");
    ASSERT_TRUE(name != nullptr && python != nullptr);
    target = start_target({.name = name, .python = python});
  }
  static void TearDownTestSuite() { target.reset(); }

 protected:
  static const TargetInfo& info() { return target->info(); }
  static std::filesystem::path corpus() {
    return std::filesystem::path(CONFORM_SOURCE_DIR) / "corpus" / to_string(info().dialect);
  }
  static Trial trial_of(Case program) {
    Reference reference = evaluate(program, info().dialect);
    return {std::move(program), std::move(reference)};
  }
  static Trial load(const std::filesystem::path& path) {
    return trial_of(for_target(read_case(path), info()));
  }
  static bool is_open(const Case& program) {
    const std::optional<Known> record = record_for(program, info());
    return record && record->diverges();
  }
  static PackResult packed(const std::vector<Trial>& trials, std::vector<std::string> disabled = {}) {
    return judge_packed(
        trials, *target,
        {.judge = {.run = {.disabled = std::move(disabled), .fast_paths = true}}, .size = info().pack});
  }
  // A race may agree by chance, so it counts as agreeing only if it does so many times in a row.
  static Verdict verdict_of(const Case& program, const JudgeOptions& options) {
    constexpr int kRaceAttempts = 25;
    Verdict verdict = judge(program, *target, options).verdict;
    for (int attempt = 1; program.race && verdict == Verdict::Agree && attempt < kRaceAttempts; ++attempt)
      verdict = judge(program, *target, options).verdict;
    return verdict;
  }

  static inline std::unique_ptr<Target> target;
};

TEST_F(Framework, EveryFastPathAndSwitchPassesItsSelfTest) {
  EXPECT_THAT(info().warnings, testing::IsEmpty());
}

TEST_F(Framework, OpenCasesDivergeInPacks) {
  std::vector<Trial> trials;
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::path& path : case_paths(corpus())) {
    Trial trial = load(path);
    if (!is_open(trial.program) || trial.program.race) continue;
    trials.push_back(std::move(trial));
    paths.push_back(path);
  }
  ASSERT_GE(trials.size(), 4U);
  const PackResult result = packed(trials);
  const std::set<std::pair<std::string, std::string>> hidden_cases = {
      // Tracing on real tensors hides the bugs of fake kernels. Inductor's fast paths keep them.
      {"torch-aot", "fill-diagonal-of-slice"},
      {"torch-aot", "cross-entropy-of-vector-with-listed-target"},
      // Bypassing Dynamo hides the bugs of its own rewrites.
      {"torch-aot", "addcmul-of-integers-keeps-fraction-of-value"},
      {"torch-inductor", "addcmul-of-integers-keeps-fraction-of-value"}};
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const bool hidden = hidden_cases.contains({info().name, paths[i].stem().string()});
    EXPECT_EQ(result.judgements[i].value().verdict, hidden ? Verdict::Agree : Verdict::Diverge) << paths[i];
  }
}

// Each case is tried on its own target only, with the script that `conform-diff repro` prints.
TEST_F(Framework, TheScriptOfEachOpenCaseShowsItsBug) {
  int scripts = 0;
  for (const std::filesystem::path& path : case_paths(corpus())) {
    Case program = load(path).program;
    if (!is_open(program) || program.target != info().name || program.race) continue;
    if (compares_each_call(program)) {
      Judgement judgement = judge(program, *target);
      truncate_to_judged_call(program, judgement);
    }
    EXPECT_EQ(target->run_script(repro_script(program, info(), {})), 1) << path;
    ++scripts;
  }
  EXPECT_GT(scripts, 20);
  EXPECT_EQ(
      target->run_script(repro_script(make_case({"x: float32[2]"}, {"y = x * 2", "return y"}), info(), {})),
      0);
}

TEST_F(Framework, PacksAndFastPathsChangeNoVerdictOfGeneratedPrograms) {
  const int count = info().name == "torch-inductor" ? 6 : 24;
  Generator generator({.dialect = info().dialect, .statements = 4});
  std::vector<Trial> trials;
  for (int index = 0; index < count; ++index) {
    Choices choices(3, static_cast<std::uint64_t>(index));
    trials.push_back(trial_of(generator.generate(choices).program));
  }
  const PackResult result = packed(trials);
  EXPECT_LT(result.compiles, count);
  for (int i = 0; i < count; ++i) {
    EXPECT_EQ(result.judgements[i].value().verdict, judge(trials[i].program, *target).verdict) << i;
  }
}

TEST_F(Framework, AnErrorNamesItsStatement) {
  const bool paddle = info().dialect == Dialect::Paddle;
  const Case program =
      make_case({"x: float32[2, 3]"},
                {"y = x + 1", "z = y * 2", paddle ? "z.zero_()" : "z.resize_(2)", "w = z + 3", "return w"});
  for (const bool use_fast_paths : {false, true}) {
    const Judgement judgement = judge(program, *target, {.run = {.fast_paths = use_fast_paths}});
    EXPECT_EQ(judgement.verdict, Verdict::Refused);
    EXPECT_EQ(judgement.execution.failed_statement, 2);
  }
}

TEST_F(Framework, DisablingAPassRemovesItsBugAndBreaksNothing) {
  const std::map<std::string, std::map<std::string, std::string>> removed_bugs = {
      {"paddle",
       {{"inplace", "result-overwrites-input-after-setitem"},
        {"cse", "reads-merged-across-write"},
        {"reordering", "read-races-with-write-of-alias"}}},
      {"torch-aot",
       {{"view-replay", "view-of-aliased-input-loses-offset"},
        {"keep-input-mutations", "aliased-arguments-miscount-tangents"},
        {"backward-autocast", "backward-ignores-autocast-switched-off"},
        {"partitioner", "backward-recomputes-from-updated-buffer"}}},
      {"torch-inductor",
       {{"view-replay", "view-of-aliased-input-loses-offset"},
        {"keep-input-mutations", "dtype-view-read-after-write"},
        {"backward-autocast", "backward-ignores-autocast-switched-off"},
        {"partitioner", "backward-recomputes-from-updated-buffer"},
        {"inductor-partitioner", "saved-transpose-loses-version"},
        {"forward-codegen", "saved-slice-loses-version"},
        {"backward-codegen", "backward-overwrites-result"},
        {"remove-noops", "roll-copied-into-source"},
        {"constant-folding", "multiply-by-one-returns-input"},
        {"pattern-matcher", "softmax-of-scaled-integers-wraps"},
        {"reinplace", "index-fill-changes-input"},
        {"fusion", "flip-after-indexed-write"},
        {"buffer-reuse", "backward-overwrites-result"},
        {"vectorize", "minimum-of-bytes-in-vector-code"}}}};
  const Trial correct =
      trial_of(make_case({"x: float32[2, 3]"}, {"y = x * 2", "y[0] = 5", "z = y + x", "return z"}));
  ASSERT_EQ(info().passes.size(), removed_bugs.at(info().name).size());
  int removed = 0;
  for (const TargetPass& pass : info().passes) {
    SCOPED_TRACE(pass.name);
    JudgeOptions quick{.run = {.fast_paths = true}};
    // Inductor brings its own partitioner, so this switch acts only in its own stage, where blame uses it.
    if (pass.name == "partitioner") quick.run.stage = pass.stage;
    JudgeOptions without = quick;
    without.run.disabled = {pass.name};
    EXPECT_EQ(judge(correct.program, *target, without).verdict, Verdict::Agree);
    const Case bug = load(corpus() / (removed_bugs.at(info().name).at(pass.name) + ".json")).program;
    if (!is_open(bug)) continue;  // This version has fixed it.
    EXPECT_EQ(verdict_of(bug, without), Verdict::Agree);
    EXPECT_EQ(verdict_of(bug, quick), Verdict::Diverge);  // The pass is on again.
    ++removed;
  }
  EXPECT_GT(removed, 0);
  EXPECT_THROW(judge(correct.program, *target, {.run = {.disabled = {"inlining"}}}), std::invalid_argument);
}

// Dynamo wraps a backend's error in BackendCompilerFailed, which shows whether the front end ran.
TEST_F(Framework, TheFrontEndIsBypassedExceptInAFreshWorker) {
  ASSERT_TRUE(info().skips_front_end);
  const Case program = load(corpus() / "aliased-inputs-of-two-dtypes.json").program;
  for (const bool fresh : {false, true}) {
    const Judgement judgement =
        judge(program, *target, {.run = {.fresh = fresh, .fast_paths = true, .bypass_front_end = true}});
    EXPECT_EQ(judgement.verdict, Verdict::Refused);
    EXPECT_EQ(judgement.execution.compiled.error.starts_with("BackendCompilerFailed"), fresh);
  }
}

TEST_F(Framework, LongLoopsAgreeWithFastPaths) {
  const Case program =
      make_case({"x: float32[67]", "y: float32[2]"}, {"a = x * 3", "b = y + 1", "return a, b"});
  EXPECT_EQ(judge(program, *target, {.run = {.fast_paths = true}}).verdict, Verdict::Agree);
}

}  // namespace
}  // namespace conform
