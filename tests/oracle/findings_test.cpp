#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "oracle/findings/corpus.h"
#include "oracle/findings/store.h"
#include "oracle/findings/title.h"
#include "oracle/findings/upgrade.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

std::string title_with(const std::string& fault, const Case& program) {
  return title_of(program, judge(program, *with_planted({fault})), Dialect::Torch);
}

TEST(Title, SaysWhatTheProgramDoesAndWhatGoesWrong) {
  EXPECT_EQ(title_with("drop-inplace", make_case({"x: int8[2]"}, {"x.neg_()"})),
            "neg_ on int8 x leaves x unchanged");
  EXPECT_EQ(title_with("noop-alias", make_case({"x: float32[2]"}, {"t = x * 1", "return t"})),
            "mul of x makes a result and x share memory");
  Case stale = make_case({"x: float32[2, 2]"}, {"v = x.t()", "x[0] = 9", "t = v * 2", "return t"});
  stale.dynamic = true;
  EXPECT_EQ(
      title_with("stale-view", stale),
      "with dynamic shapes, t of x, then an indexed write to x, then mul of the view, gives wrong values");
}

TEST(Title, IsTheAboutNoteIfTheCaseHasOne) {
  Case program = make_case({"x: int8[2]"}, {"x.neg_()"});
  program.notes = R"({"about":"An in-place call\nis dropped."})";
  EXPECT_EQ(title_with("drop-inplace", program), "An in-place call is dropped.");
  for (const char* notes : {R"("about")", R"({"about":3})", R"({"about":""})"}) {
    program.notes = notes;
    EXPECT_EQ(title_with("drop-inplace", program), "neg_ on int8 x leaves x unchanged");
  }
}

TEST(Title, CallsASubscriptASliceOnlyIfItHasOne) {
  const auto title = [](const std::string& view) {
    return title_with("drop-inplace", make_case({"x: float32[2]"}, {view, "v.neg_()"}));
  };
  EXPECT_EQ(title("v = x[1:]"), "a slice of x, then neg_ on the view, leaves x unchanged");
  EXPECT_EQ(title("v = x[None]"), "indexing x, then neg_ on the view, leaves x unchanged");
}

TEST(Title, NamesTheOpsOfALongProgramWithItsWritesFirst) {
  const Case program = make_case({"x: float32[2]"},
                                 {"a = x.neg()", "b = a.flip(0)", "c = b.neg()", "d = c.abs()", "x.add_(d)"});
  EXPECT_EQ(title_with("drop-inplace", program),
            "a program of 5 statements (add_, neg, flip, abs) leaves x unchanged");
}

std::string title_of_error(const std::string& error) {
  Scripted target(
      [&](const Case&, const RunOptions&, Execution& execution) { execution.compiled = raised(error); });
  const Case program = make_case({"x: float32[2]"}, {"t = x.flip(0)", "return t"});
  return title_of(program, judge(program, target), Dialect::Torch);
}

TEST(Title, AnErrorIsGivenWithoutItsWrapperOrALastColon) {
  EXPECT_EQ(title_of_error("BackendCompilerFailed: backend='inductor' raised: SymbolNotFound: "),
            "flip of x raises only when compiled: SymbolNotFound");
}

TEST(Title, QuotesTheFirstSentenceOfTheInnermostError) {
  EXPECT_EQ(title_of_error("BackendCompilerFailed: raised: ValueError: bad view. Set a flag.\nMore"),
            "flip of x raises only when compiled: bad view");
}

// A finding of the cause that needs `op`, in a case of that many statements.
Finding finding_of(const std::string& id, const std::string& op, int statements = 1, bool known = false) {
  return {.cause = {.id = id, .patterns = {{.steps = {{.role = "write", .ops = {op}}}}}},
          .known = known,
          .hits = 1,
          .program = make_case({"x: float32[2]"}, std::vector<std::string>(statements, "x." + op + "_()")),
          .judgement = {.verdict = Verdict::Diverge, .kinds = {Kind::Mutation}},
          .target = {.name = "builtin"}};
}

TEST(FindingStore, OneCauseKeepsItsFirstIdAndItsSimplestCase) {
  FindingStore store;
  store.add({finding_of("first", "neg", 3)});
  EXPECT_THAT(store.add({finding_of("second", "neg", 2)}), testing::ElementsAre("first"));
  store.add({finding_of("third", "neg", 4)});
  ASSERT_EQ(store.all().size(), 1);
  EXPECT_EQ(store.all()[0].hits, 3);
  EXPECT_EQ(store.all()[0].program.body.size(), 2);
}

TEST(FindingStore, TheAboutNoteStaysWhenASimplerCaseIsKept) {
  FindingStore store;
  Finding described = finding_of("first", "neg", 3);
  set_about_note(described.program, "A negation is dropped.");
  store.add({described});
  store.add({finding_of("second", "neg", 2)});
  EXPECT_EQ(store.all().at(0).program.body.size(), 2);
  EXPECT_EQ(store.all().at(0).title, "A negation is dropped.");
}

TEST(FindingStore, AFindingWithoutRunsKeepsItsTitleUnlessItHasAnAboutNote) {
  Finding stored = finding_of("stored", "neg");
  stored.judgement.execution.eager.end = Observation::End::NotRun;
  stored.title = "The stored title";
  Finding described = stored;
  set_about_note(described.program, "A negation is dropped.");
  FindingStore store;
  store.add({stored, described});
  EXPECT_EQ(store.all().at(0).title, "The stored title");
  EXPECT_EQ(store.all().at(1).title, "A negation is dropped.");
}

TEST(FindingStore, AKnownFindingAbsorbsItsDuplicateAndTakesItsIdFromANewFinding) {
  FindingStore store;
  store.add({finding_of("found", "neg"), finding_of("taken", "abs")});
  EXPECT_THAT(store.add({finding_of("taken", "neg", 2, true)}), testing::ElementsAre("taken"));
  ASSERT_EQ(store.all().size(), 2);
  EXPECT_TRUE(store.all()[0].known);
  EXPECT_EQ(store.all()[0].program.body.size(), 2);
  EXPECT_EQ(store.all()[1].id, "taken-2");
  EXPECT_FALSE(store.all()[1].known);
}

TEST(FindingStore, FindingsOfDifferentTargetsOrOfOneBatchAreNotMerged) {
  FindingStore store;
  Finding elsewhere = finding_of("a", "neg");
  elsewhere.target.name = "paddle";
  store.add({finding_of("a", "neg"), finding_of("b", "neg")});
  EXPECT_THAT(store.add({finding_of("b", "neg"), elsewhere}), testing::ElementsAre("b", "a-on-paddle"));
  EXPECT_EQ(store.all().size(), 3);
}

TEST(Corpus, ACauseHasTheFormsOfTargetsThatShareItsStage) {
  Case program = make_case({"a: float32[2]"}, {"return a"});
  const auto record = [&](const std::string& target, const std::string& stage, const std::string& op) {
    const Pattern form{.steps = {{.role = step_role::kPure, .ops = {op}, .memory = -1}}};
    program.known[target].cause = print_cause({.id = "bug", .stage = stage, .patterns = {form}});
  };
  record("ours", "middle", "flip");
  record("shorter", "middle", "roll");
  record("other", "back", "sort");
  record("mended", "middle", "neg");
  program.known["mended"].status = Known::Status::Fixed;
  Words ops;
  const Cause cause = cause_with_shared_forms("bug.json", program, {.name = "ours"}).value_or(Cause());
  for (const Pattern& form : cause.patterns) ops.insert(*form.steps.at(0).ops.begin());
  EXPECT_EQ(ops, (Words{"flip", "roll"}));
}

TEST(Upgrade, DropsOnlyTheRemovedFeatureSwitchesFromTheSettings) {
  Json summary;
  summary["checkpoint"]["setup"] = "op=neg target=builtin without=mutation without=novelty without=yields";
  EXPECT_EQ(upgrade_summary(summary)["checkpoint"]["setup"].get<std::string>(),
            "op=neg target=builtin without=novelty");
}

TEST(Upgrade, GivesOpsTheirCanonicalNamesAndDropsAnUnknownSimulatedBug) {
  Json stored = cause_json(finding_of("old", "neg").cause);
  Json& step = stored["showings"][0]["steps"][0];
  step["ops"][0] = "subtract";
  step["memory"] = -1;
  stored["model"] = "a-fault-of-another-release";
  const Json upgraded = Json::parse(dump(upgrade_cause(stored)));
  EXPECT_THAT(read_cause(upgraded).patterns.at(0).steps.at(0).ops, testing::ElementsAre("sub"));
  EXPECT_EQ(upgraded.at("model").get<std::string>(), "");
}

TEST(Upgrade, LeavesMalformedJsonForTheReadersToReport) {
  for (const char* text : {"3", "[]", R"({"showings":[3,{"steps":[{"ops":[3]}]}],"model":3})"})
    EXPECT_EQ(dump(upgrade_cause(Json::parse(text))), text);
}

}  // namespace
}  // namespace conform
