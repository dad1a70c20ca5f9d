#include <gmock/gmock.h>

#include "engine/program/case_file.h"
#include "oracle/causes/blame.h"
#include "oracle/causes/inquiry.h"
#include "oracle/causes/models.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using Body = std::vector<std::string>;
using testing::ElementsAre;
using testing::IsEmpty;

Case on_two_inputs(const Body& body, const CaseParts& parts = {}) {
  return make_case({"a: float32[2, 3]", "b: float32[2, 3]"}, body, parts);
}

Pattern sketch(const Body& body, const CaseParts& parts = {}) {
  return Study(on_two_inputs(body, parts), Dialect::Torch).sketch;
}

Inquiry inquiry_into(const Case& program, Target& target, const Catalog& catalog, std::size_t symptom = 0,
                     const InquiryOptions& options = {}) {
  const Judgement judgement = judge(program, target);
  return inquire({.program = program, .judgement = judgement, .symptom = symptoms_of(judgement).at(symptom)},
                 target, catalog, options);
}

Cause cause_of(const Case& program, Target& target, const InquiryOptions& options = {}) {
  return inquiry_into(program, target, Catalog(target.info()), 0, options).cause;
}

// Every element of the first output is zero in static, if the op bears on it.
Scripted::Script miscompiling(const std::string& op) {
  return [op](const Case& program, const RunOptions& /*options*/, Execution& execution) {
    if (execution.compiled.outputs.empty()) return;
    const std::vector<bool> slice = Analysis(program, Dialect::Torch).slice(program, {program.returns[0]});
    for (int i = 0; i < statement_count(program); ++i) {
      if (slice[i] && statement_at(program, i).op->name == op)
        std::ranges::fill(execution.compiled.outputs[0].data, Number::of_integer(0));
    }
  };
}

TEST(Pattern, MatchesStepsInOrderOnMemoryThatIsSharedAlike) {
  const Pattern pattern = tightened(sketch({"t = a.flip(0)", "a.add_(t)"}));
  EXPECT_THAT(find_pattern(pattern, sketch({"u = b * 2", "t = b.flip(1)", "v = b[:]", "v.add_(t)"})),
              testing::Optional(ElementsAre(1, 3)));
  EXPECT_FALSE(find_pattern(pattern, sketch({"t = a.flip(0)", "b.add_(t)"})));
  EXPECT_FALSE(find_pattern(pattern, sketch({"a.add_(b)", "t = a.flip(0)"})));
  EXPECT_FALSE(find_pattern(pattern, sketch({"c = a * 2", "t = c.flip(0)", "c.add_(t)"})));
  EXPECT_FALSE(find_pattern(pattern, sketch({"t = a.flip(0)", "a.mul_(t)"})));
}

TEST(Pattern, NeedsItsAliasedArgumentsAndAStepThatBearsOnTheSymptom) {
  const CaseParts aliased{.setup = {"c = a[1:]"}, .args = {"a", "c"}};
  const Pattern pattern = tightened(sketch({"a.neg_()"}, aliased));
  EXPECT_FALSE(find_pattern(pattern, sketch({"a.neg_()"})));
  EXPECT_TRUE(find_pattern(pattern, sketch({"a.neg_()", "r = c * 2"}, aliased), {true, true}));
  EXPECT_FALSE(find_pattern(pattern, sketch({"a.neg_()", "r = c * 2"}, aliased), {false, true}));
}

TEST(Diagnosis, MakesWildcardsOfTheOpsThatTheBugDoesWithout) {
  const Cause cause =
      cause_of(on_two_inputs({"w = a.unfold(1, 1, 2)", "w.sin_()"}), *with_planted({"gapped-write"}));
  EXPECT_EQ(cause.model, "gapped-write");
  const std::vector<Pattern::Step>& steps = cause.showings.at(0).pattern.steps;
  EXPECT_THAT(steps.at(0).ops, ElementsAre("getitem"));  // Few views have gaps.
  EXPECT_THAT(steps.at(1).ops, IsEmpty());
  EXPECT_GT(cause.seen_with.size(), 3);
}

TEST(Diagnosis, BlamesThePassesWithoutWhichTheBugIsGone) {
  const Case program = on_two_inputs({"t = a * 2", "a.neg_()", "r = t + 1", "return r"});
  EXPECT_THAT(cause_of(program, *with_planted({"sunk-read"})).passes,
              ElementsAre("fuse-pointwise", "reinplace"));
}

TEST(Diagnosis, TwoShowingsOfOneBugAreOneCauseEvenWithoutAModel) {
  const auto target = with_planted({"noop-alias", "clobbered-result"});
  const auto cause = [&](const Body& body) {
    return cause_of(on_two_inputs(body), *target, {.models = false});
  };
  const Cause times_one = cause({"r = a * 1", "return r"});
  EXPECT_TRUE(same_cause(times_one, cause({"r = b / 1", "return r"})));
  EXPECT_FALSE(same_cause(times_one, cause({"r = a.sin()", "a.fill_(7)", "return r"})));
}

TEST(Diagnosis, BugsOfDifferentOpsStayApart) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    for (const char* op : {"flip", "cumsum"}) miscompiling(op)(program, options, execution);
  });
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  EXPECT_FALSE(same_cause(flip, cause_of(on_two_inputs({"r = a.cumsum(0)", "return r"}), target)));
  EXPECT_TRUE(
      same_cause(flip, cause_of(on_two_inputs({"t = b + 1", "r = flip(t, [1])", "return r"}), target)));
}

TEST(Cause, OnePassAndOneEssentialOpAreOneBugWhereverTheHarmShows) {
  const auto cause = [](const std::string& symptom, const Body& body) {
    Pattern pattern = tightened(sketch(body));
    for (Pattern::Step& step : pattern.steps) {
      if (step.role == "pure") step.ops.clear();
    }
    return Cause{.passes = {"inplace"}, .showings = {{.symptom = symptom, .pattern = pattern}}};
  };
  const Cause in_input = cause("mutated", {"v = a.detach()", "r = v * 2"});
  EXPECT_TRUE(
      same_cause(in_input, cause("wrong", {"t = a.clone()", "v = t.detach()", "r = t * 2", "return v"})));
  EXPECT_FALSE(same_cause(in_input, cause("wrong", {"t = a.clone()", "v = t.t()", "r = t * 2", "return v"})));
}

TEST(Cause, AnErrorThatAnOpMeetsIsNotThatOpsWrongResult) {
  Pattern wrong = tightened(sketch({"t = a.neg()", "t[0] = 1"}));
  wrong.steps[0].ops.clear();
  const Pattern raising = tightened(sketch({"t = a.flip(0)", "t[0] = 1"}));
  EXPECT_FALSE(same_cause({.showings = {{.symptom = "wrong", .pattern = wrong}}},
                          {.showings = {{.symptom = "raises", .error = "bad dtype", .pattern = raising}}}));
}

TEST(Models, AreScopedToTheTargetsThatHaveTheirBugs) {
  EXPECT_THAT(models_for({.name = "paddle"}), ElementsAre("drop-inplace", "stale-view", "accept-illegal"));
  EXPECT_THAT(models_for({.name = "torch-aot"}), testing::Not(testing::Contains("drop-inplace")));
}

TEST(Models, MustHoldForOtherDataToo) {
  // Its result is that of a dropped write only while the first element is 1.
  Scripted target([](const Case& program, const RunOptions& /*options*/, Execution& execution) {
    if (calls(program, "neg")) execution.compiled.inputs[0].data[0] = Number::of_real(1);
  });
  const Cause cause = cause_of(make_case({"a: float32[1]"}, {"a.neg_()"}), target);
  EXPECT_EQ(cause.model, "");
}

TEST(Models, AFaultWithNoEffectExplainsNothingHoweverSmallTheDifference) {
  Scripted target([](const Case& /*program*/, const RunOptions& /*options*/, Execution& execution) {
    execution.compiled.outputs[0].data[0] = Number::of_real(2 + 0x1p-22);
  });
  const Case program = make_case({"a: float32[1]"}, {"r = a * 2", "return r"});
  const Judgement judgement = judge(program, target);
  EXPECT_FALSE(Prediction(program, Dialect::Torch, {"drop-inplace"})
                   .explains(judgement, symptoms_of(judgement).at(0)));
}

TEST(Catalog, ACommonBugDoesNotHideAnotherInTheSameTensor) {
  const auto target = with_planted({"drop-inplace", "stale-view"}, Dialect::Paddle);
  Catalog catalog(target->info());
  catalog.add(cause_of(on_two_inputs({"a.add_(b)"}), *target));

  const Case both = on_two_inputs({"b.add_(b)", "v = a[1]", "a[1] = 9", "r = v + b", "return r"});
  const Judgement judgement = judge(both, *target);
  const std::vector<Symptom> symptoms = symptoms_of(judgement);
  const Study study(both, Dialect::Paddle);
  EXPECT_FALSE(catalog.attribute(study, judgement, symptoms.at(0)));
  EXPECT_EQ(catalog.attribute(study, judgement, symptoms.at(1)).value_or(Catalog::Attribution{}).id,
            "dropped-write");
  EXPECT_EQ(inquiry_into(both, *target, catalog).cause.model, "stale-view");
}

TEST(Catalog, WhatAPatternAccountsForIsPeeledOffToShowTheRest) {
  Scripted target(miscompiling("flip"));
  Catalog catalog(target.info());
  const std::string id = catalog.add(cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target)).id;

  const Case program = on_two_inputs({"t = a.flip(0)", "r = t.cumsum(0)", "return r"});
  const Judgement judgement = judge(program, target);
  const Study study(program, Dialect::Torch);
  const auto found =
      catalog.attribute(study, judgement, symptoms_of(judgement)[0]).value_or(Catalog::Attribution{});
  EXPECT_EQ(found.id, id);
  EXPECT_THAT(print_body(peeled(study, found.suspects).value_or(Trial{}).program),
              ElementsAre("r = t.cumsum(0)", "return r"));
}

TEST(Catalog, ATheoryThatIsNotBorneOutLosesItsWeight) {
  Scripted target(miscompiling("flip"));
  Catalog catalog(target.info());
  const Case program = on_two_inputs({"r = a.flip(0)", "return r"});
  catalog.add(cause_of(program, target));
  const auto forecast = [&] { return catalog.forecast(program, evaluate(program, Dialect::Torch)); };
  for (int i = 0; i < 10; ++i) catalog.record(forecast(), true);
  EXPECT_GT(forecast().chance, 0.7);
  for (int i = 0; i < 200; ++i) catalog.record(forecast(), false);
  EXPECT_LT(forecast().chance, 0.1);
}

TEST(Cause, ComesBackFromItsText) {
  const Cause cause = cause_of(on_two_inputs({"a.copy_(b)", "b.neg_()"}), *with_planted({"late-copy"}));
  const Cause back = parse_cause(print_cause(cause));
  EXPECT_EQ(back.showings, cause.showings);
  EXPECT_EQ(print_cause(back), print_cause(cause));
  EXPECT_THROW(parse_cause(print_cause({.id = "../elsewhere"})), CaseError);
}

TEST(Cause, AWrappedErrorIsToldByItsInnermostWords) {
  const auto gist = [](const std::string& error) {
    return framework_error({.side = Side::Static, .execution = {.compiled = raised(error)}});
  };
  EXPECT_EQ(gist("TorchRuntimeError: failed to run FX node: got RuntimeError('no kernel for it')"),
            "no kernel for it");
  EXPECT_EQ(gist("BackendCompilerFailed: backend='inductor' raised: ValueError: bad view"), "bad view");
}

TEST(Inquiry, AMissingCheckDoesNotSlideIntoDeadCode) {
  Scripted target([](const Case& /*program*/, const RunOptions& /*options*/, Execution& execution) {
    execution.compiled = ended(Observation::End::Returned, "");
  });
  const Case program = make_case({"a: bool[3]"}, {"r = a.argmax()", "return r"});
  const Inquiry inquiry = inquiry_into(program, target, Catalog(target.info()));
  EXPECT_THAT(print_body(inquiry.reduction.program), ElementsAre("t = x.argmax()", "return t"));
  EXPECT_NE(inquiry.cause.showings.at(0).error, "unused");
}

}  // namespace
}  // namespace conform
