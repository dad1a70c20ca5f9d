#include <gmock/gmock.h>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "oracle/causes/attribution.h"
#include "oracle/causes/blame.h"
#include "oracle/causes/diagnosis.h"
#include "oracle/causes/simulated_bugs.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using Body = std::vector<std::string>;
using testing::ElementsAre;
using testing::IsEmpty;

Case on_two_inputs(const Body& body, const CaseParts& parts = {}) {
  return make_case({"a: float32[2, 3]", "b: float32[2, 3]"}, body, parts);
}

Pattern whole_pattern(const Body& body, const CaseParts& parts = {}) {
  return pattern_of(Analysis(on_two_inputs(body, parts), Dialect::Torch, true), {}, {});
}

Diagnosis diagnosis_of(const Case& program, Target& target, const DiagnosisOptions& options = {}) {
  const Judgement judgement = judge(program, target);
  return diagnose({program, judgement, differences_of(judgement).at(0)}, target, options);
}

Cause cause_of(const Case& program, Target& target, const DiagnosisOptions& options = {}) {
  const Diagnosis diagnosis = diagnosis_of(program, target, options);
  EXPECT_EQ(diagnosis.end, Diagnosis::End::Diagnosed);
  return diagnosis.cause;
}

Divergence attributed(const Case& program, Target& target, const std::vector<Cause>& causes) {
  Divergence divergence{program, judge(program, target)};
  attribute(std::array{&divergence}, causes, target, {});
  return divergence;
}

// A planted bug: an output that depends on all of these ops is zero when compiled.
void miscompile(const Words& ops, const Case& program, Execution& execution) {
  const Analysis analysis(program, Dialect::Torch);
  for (std::size_t output = 0; output < execution.compiled.outputs.size(); ++output) {
    const std::vector<bool> slice = analysis.slice({analysis.program().returns[output]});
    Words missing = ops;
    for (int i = 0; i < statement_count(program); ++i) {
      if (slice[i]) missing.erase(std::string(statement_at(program, i).op->name));
    }
    if (missing.empty()) std::ranges::fill(execution.compiled.outputs[output].data, Number::of_integer(0));
  }
}

Scripted miscompiling(const std::vector<Words>& bugs) {
  return Scripted([bugs](const Case& program, const RunOptions&, Execution& execution) {
    for (const Words& ops : bugs) miscompile(ops, program, execution);
  });
}

const TargetInfo kStaged{.name = "staged",
                         .stages = {"front", "middle", "back"},
                         .stage = "back",
                         .passes = {{"fold", "middle"}, {"inline", "middle"}, {"fuse", "back"}}};

TEST(Pattern, MatchesStepsInTheSameOrderWithTheSameSharing) {
  const Pattern pattern = normalized(whole_pattern({"t = a.flip(0)", "a.add_(t)"}));
  EXPECT_THAT(find_pattern(pattern, whole_pattern({"u = b * 2", "t = b.flip(1)", "v = b[:]", "v.add_(t)"})),
              testing::Optional(ElementsAre(1, 3)));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"t = a.flip(0)", "b.add_(t)"})));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"a.add_(b)", "t = a.flip(0)"})));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"c = a * 2", "t = c.flip(0)", "c.add_(t)"})));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"t = a.flip(0)", "a.mul_(t)"})));
}

TEST(Pattern, AnOperandThatIsOnlyReadNeedNotBeAnArgument) {
  const Pattern pattern = normalized(whole_pattern({"t = a.flip(0)", "return t"}));
  EXPECT_TRUE(find_pattern(pattern, whole_pattern({"c = a * 2", "t = c.flip(0)", "return t"})));
}

TEST(Pattern, NeedsItsAliasedArgumentsAndAStepThatAffectsTheWrongTensor) {
  const CaseParts aliased{.setup = {"c = a[1:]"}, .args = {"a", "c"}};
  const Pattern pattern = normalized(whole_pattern({"a.neg_()"}, aliased));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"a.neg_()"})));
  EXPECT_TRUE(find_pattern(pattern, whole_pattern({"a.neg_()", "r = c * 2"}, aliased), {true, true}));
  EXPECT_FALSE(find_pattern(pattern, whole_pattern({"a.neg_()", "r = c * 2"}, aliased), {false, true}));
}

TEST(Diagnosis, InessentialOpsBecomeWildcards) {
  const Cause cause =
      cause_of(on_two_inputs({"w = a.unfold(1, 1, 2)", "w.sin_()"}), *with_planted({"gapped-write"}));
  EXPECT_EQ(cause.simulation.fault, "gapped-write");
  const std::vector<Pattern::Step>& steps = cause.patterns.at(0).steps;
  EXPECT_THAT(steps.at(0).ops, ElementsAre("getitem"));  // Few views have gaps.
  EXPECT_THAT(steps.at(1).ops, IsEmpty());
  EXPECT_GT(cause.seen_with.size(), 3);
}

TEST(Diagnosis, BlamesThePassesWithoutWhichTheBugIsGone) {
  const Case program = on_two_inputs({"t = a * 2", "a.neg_()", "r = t + 1", "return r"});
  EXPECT_THAT(cause_of(program, *with_planted({"sunk-read"})).passes,
              ElementsAre("fuse-pointwise", "reinplace"));
}

TEST(Diagnosis, BlamesTheEarliestStageAndItsPass) {
  Scripted target(
      [](const Case& program, const RunOptions& options, Execution& execution) {
        if (options.stage != "front" && options.disabled != Body{"inline"})
          miscompile({"flip"}, program, execution);
      },
      kStaged);
  const Cause cause = cause_of(on_two_inputs({"t = a + b", "r = t.flip(0)", "return r"}), target);
  EXPECT_EQ(cause.stage, "middle");
  EXPECT_THAT(cause.passes, ElementsAre("inline"));
  EXPECT_EQ(cause.id, "wrong-flip");
}

TEST(Blame, APassIsNotBlamedForABugThatVanishesByChance) {
  const std::vector<TargetPass> passes = {{"lucky", "last"}, {"faulty", "last"}, {"backward", "last", true}};
  const auto run = [](const Experiment& experiment) {
    const bool is_cured = experiment.pass == "lucky" ? !experiment.is_repeat : !experiment.pass.empty();
    return is_cured ? ExperimentResult::Cured : ExperimentResult::Shows;
  };
  EXPECT_THAT(blamed_passes(passes, "last", false, run, {}), ElementsAre("faulty"));
  EXPECT_THAT(
      blamed_passes(passes, "last", true, [](const Experiment&) { return ExperimentResult::Cured; }, {}),
      IsEmpty());
}

TEST(Diagnosis, TwoFormsOfOneBugAreOneCauseEvenWithoutASimulation) {
  const auto target = with_planted({"noop-alias", "clobbered-result"});
  const auto cause = [&](const Body& body) {
    return cause_of(on_two_inputs(body), *target, {.simulate = false});
  };
  const Cause times_one = cause({"r = a * 1", "return r"});
  EXPECT_TRUE(same_cause(times_one, cause({"r = b / 1", "return r"})));
}

TEST(Diagnosis, FindsANewBugWhoseCaseReducesToAKnownOne) {
  const auto target = with_planted({"noop-alias", "clobbered-result"});
  const Case program = on_two_inputs({"r = a.sin()", "a.fill_(7)", "return r"});
  const Cause known_form = cause_of(program, *target, {.simulate = false});
  ASSERT_THAT(known_form.passes, ElementsAre("remove-noops"));  // With `clone` for `sin`.
  const Diagnosis diagnosis = diagnosis_of(program, *target, {.known = {known_form}, .simulate = false});
  EXPECT_FALSE(same_cause(known_form, diagnosis.cause));
  EXPECT_EQ(judge(diagnosis.reduction.program, *with_planted({"clobbered-result"})).verdict,
            Verdict::Diverge);
}

TEST(Diagnosis, ABugBehindAKnownOneIsMatchedToo) {
  const auto target = with_planted({"noop-alias", "clobbered-result"});
  const Case program = on_two_inputs({"r = a.sin()", "a.fill_(7)", "return r"});
  const Cause in_front = cause_of(program, *target, {.simulate = false});
  Cause behind = cause_of(program, *target, {.known = {in_front}, .simulate = false});
  // Only an experiment can match a cause that was recorded on a build with other stages.
  behind.id = "behind";
  behind.stage = "renamed";
  behind.signatures.clear();
  const auto reduces_fully = [](const std::string&, const Reduction&) { return true; };
  const Diagnosis again = diagnosis_of(
      program, *target, {.known = {in_front, behind}, .wants_case = reduces_fully, .simulate = false});
  EXPECT_EQ(again.end, Diagnosis::End::Repeat);
  EXPECT_EQ(again.cause.id, "behind");
}

TEST(Diagnosis, BugsOfDifferentOpsStayApart) {
  Scripted target = miscompiling({{"flip"}, {"cumsum"}});
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  EXPECT_FALSE(same_cause(flip, cause_of(on_two_inputs({"r = a.cumsum(0)", "return r"}), target)));
  EXPECT_TRUE(
      same_cause(flip, cause_of(on_two_inputs({"t = b + 1", "r = flip(t, [1])", "return r"}), target)));
}

TEST(Diagnosis, ARepeatIsNotSimplified) {
  Scripted target = miscompiling({{"flip"}});
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  const Diagnosis again =
      diagnosis_of(on_two_inputs({"t = b + 1", "r = t.flip(1)", "return r"}), target, {.known = {flip}});
  EXPECT_EQ(again.end, Diagnosis::End::Repeat);
  EXPECT_EQ(again.cause.id, flip.id);
  EXPECT_FALSE(again.reduction.minimal);
}

TEST(Diagnosis, ACrashThatAFreshWorkerDoesNotRepeatIsNotReduced) {
  bool is_corrupted = true;
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) {
    if (std::exchange(is_corrupted, false))
      execution.compiled = ended(Observation::End::Crashed, "killed by SIGSEGV");
  });
  const Diagnosis diagnosis = diagnosis_of(on_two_inputs({"t = b + 1", "r = t.flip(1)", "return r"}), target);
  EXPECT_EQ(diagnosis.end, Diagnosis::End::Unconfirmed);
  ASSERT_EQ(target.runs.size(), 2);
  EXPECT_TRUE(target.runs[1].fresh);
}

TEST(Diagnosis, AMissingCheckIsNotReducedToDeadCode) {
  Scripted target([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled = ended(Observation::End::Returned, "");
  });
  const Diagnosis diagnosis = diagnosis_of(make_case({"a: bool[3]"}, {"r = a.argmax()", "return r"}), target);
  EXPECT_THAT(print_body(diagnosis.reduction.program), ElementsAre("t = x.argmax()", "return t"));
  EXPECT_NE(diagnosis.cause.patterns.at(0).error, "unused");
}

TEST(SameCause, SamePassAndEssentialOpMatchWhicheverTensorIsWrong) {
  const auto cause = [](Symptom symptom, const Body& body) {
    Pattern pattern = normalized(whole_pattern(body));
    pattern.symptom = symptom;
    for (Pattern::Step& step : pattern.steps) {
      if (step.role == "pure") step.ops.clear();
    }
    return Cause{.passes = {"inplace"}, .patterns = {pattern}};
  };
  const Cause in_input = cause(Symptom::Mutated, {"v = a.detach()", "r = v * 2"});
  EXPECT_TRUE(same_cause(
      in_input, cause(Symptom::Wrong, {"t = a.clone()", "v = t.detach()", "r = t * 2", "return v"})));
  EXPECT_FALSE(
      same_cause(in_input, cause(Symptom::Wrong, {"t = a.clone()", "v = t.t()", "r = t * 2", "return v"})));
  EXPECT_FALSE(same_cause(in_input, cause(Symptom::Raises, {"v = a.detach()", "r = v * 2"})));
}

TEST(SameCause, SamePassAndMemoryAccessesMatchWhateverTheOps) {
  const auto cause = [](const Words& passes, const Body& body) {
    Pattern pattern = normalized(whole_pattern(body));
    pattern.symptom = Symptom::Mutated;
    return Cause{.passes = passes, .patterns = {pattern}};
  };
  const Body negates = {"a[0] = 1", "r = a.neg()"};
  const Body fills = {"a.fill_(1)", "r = a + 1"};
  EXPECT_TRUE(same_cause(cause({"inplace"}, negates), cause({"inplace"}, fills)));
  EXPECT_FALSE(same_cause(cause({}, negates), cause({}, fills)));
  EXPECT_FALSE(same_cause(cause({"vectorize"}, {"r = a.neg()"}), cause({"vectorize"}, {"r = a + 1"})));
}

TEST(SameCause, ErrorsFromUsingTheSameOpsResultMatch) {
  const auto raising = [](const Body& body, bool any_use) {
    Pattern pattern = normalized(whole_pattern(body));
    pattern.symptom = Symptom::Raises;
    pattern.error = body[1];
    if (any_use) pattern.steps[1].ops.clear();
    return Cause{.patterns = {pattern}};
  };
  const Body adds = {"t = a.expm1()", "r = t + b"};
  const Cause writes = raising({"t = a.expm1()", "t[0] = 1"}, false);
  EXPECT_TRUE(same_cause(raising(adds, true), writes));
  EXPECT_TRUE(same_cause(writes, raising(adds, true)));
  EXPECT_FALSE(same_cause(raising(adds, false), writes));
  EXPECT_FALSE(same_cause(raising({"t = a.neg()", "r = t + b"}, true), writes));
}

TEST(SameCause, BugsOfCustomOpsAreToldApartByWhatTheOpWrites) {
  const auto cause = [](const Body& body, const Words& memory) {
    Pattern pattern = normalized(whole_pattern(body));
    pattern.symptom = Symptom::Mutated;
    pattern.steps.back().ops = {kCustomOp};
    pattern.memories[0] = memory;
    return Cause{.patterns = {pattern}};
  };
  const Body of_slice = {"v = a[:1]", "v.add_(1)"};
  const Cause sliced = cause(of_slice, {"input", "sliced"});
  EXPECT_TRUE(same_cause(sliced, cause({"v = a[1:]", "v2 = v[:1]", "v2.add_(1)"}, {"input", "sliced"})));
  EXPECT_FALSE(same_cause(sliced, cause(of_slice, {"input"})));
  EXPECT_FALSE(same_cause(cause(of_slice, {"input"}), cause({"a.add_(1)"}, {"input"})));
}

Cause recorded(const std::string& name) {
  return parse_cause(
      read_case(CONFORM_SOURCE_DIR "/corpus/torch/" + name + ".json").known.at("torch-aot").cause);
}

Cause found_like(const Cause& known, Symptom symptom, const Body& body, const Words& conditions) {
  Pattern pattern = normalized(whole_pattern(body, {.format = 2}));
  pattern.symptom = symptom;
  pattern.error = symptom == Symptom::Raises ? body.back() : "";
  pattern.conditions = conditions;
  return {.stage = known.stage, .patterns = {pattern}};
}

TEST(SameCause, TheCorpusCoversTheOperatorsThatATracedBoolLacks) {
  const Cause known = recorded("arithmetic-on-symbolic-bool");
  const auto raising = [&](const std::string& dtype) {
    return Cause{
        .stage = known.stage,
        .patterns = {{.symptom = Symptom::Raises,
                      .error = "another wording of it",
                      .steps = {{.role = "pure", .ops = {"arithmetic"}, .traits = {dtype}, .memory = -1}},
                      .conditions = {"graph-breaks", "warmup"}}}};
  };
  EXPECT_TRUE(same_cause(known, raising("bool")));
  EXPECT_FALSE(same_cause(known, raising("int64")));
}

TEST(SameCause, TheCorpusCoversWhateverRaisesAfterAChangeOfShapeWithGradients) {
  const Cause known = recorded("view-of-base-unsqueezed-in-place");
  const auto is_known = [&](const Body& body, const Words& conditions) {
    return same_cause(known, found_like(known, Symptom::Raises, body, conditions));
  };
  const Body negates = {"v = a[:]", "v.t_()", "v.neg_()"};
  EXPECT_TRUE(is_known(negates, {"requires_grad"}));
  EXPECT_FALSE(is_known(negates, {}));
  EXPECT_FALSE(is_known({"t = a.clone()", "t.t_()", "t.neg_()"}, {"requires_grad"}));
}

TEST(SameCause, TheCorpusCoversTheGradientsThatForeachOpsLose) {
  const Cause known = recorded("foreach-write-to-view-loses-gradient");
  const auto is_known = [&](Symptom symptom, const std::string& write) {
    return same_cause(found_like(known, symptom, {"v = a[:]", write}, {"backward"}), known);
  };
  EXPECT_TRUE(is_known(Symptom::Gradient, "_foreach_add_([v], [b])"));
  EXPECT_FALSE(is_known(Symptom::Gradient, "v.atan2_(b)"));
  EXPECT_FALSE(is_known(Symptom::Mutated, "_foreach_add_([v], [b])"));
}

TEST(SameCause, TheCorpusCoversTheGradientsThatAReshapedViewLoses) {
  const Cause known = recorded("write-to-view-unsqueezed-in-place-keeps-gradient");
  const auto is_known = [&](const Body& body) {
    return same_cause(known, found_like(known, Symptom::Gradient, body, {"backward"}));
  };
  EXPECT_TRUE(is_known({"v = a[:]", "v.t_()", "r = v.clone()"}));
  EXPECT_FALSE(is_known({"t = a.clone()", "t.t_()", "r = t.clone()"}));
}

TEST(SameCause, DifferentPatternsMatchIfTheirSignatureIdentifiesABug) {
  const auto at = [](const std::string& line, const BugSignature& signature) {
    return Cause{.patterns = {normalized(whole_pattern({line}))}, .signatures = {signature}};
  };
  const auto joins = [&](const BugSignature& ours, const BugSignature& theirs) {
    return same_cause(at("a[0] = 1", ours), at("r = a.flip(0)", theirs));
  };
  const BugSignature scatter{"backend", "fold", "aten.select_scatter"};
  EXPECT_TRUE(joins(scatter, scatter));
  EXPECT_FALSE(joins(scatter, {"backend", "fold", "aten.flip"}));
  EXPECT_FALSE(joins(scatter, {"backend", "fuse", "aten.select_scatter"}));
  EXPECT_FALSE(joins({"backend", "fold"}, {"backend", "fold"}));
  EXPECT_FALSE(joins(scatter, {"backend", "fold", "aten.select_scatter", true}));
  Cause if_dynamic = at("r = a.flip(0)", scatter);
  if_dynamic.patterns[0].conditions = {"dynamic"};
  EXPECT_FALSE(same_cause(if_dynamic, at("a[0] = 1", scatter)));
}

TEST(SameCause, AutogradsInPlaceErrorDoesNotMatchDifferentOps) {
  const auto raising = [](const std::string& line, const std::string& error) {
    Pattern pattern = normalized(whole_pattern({line}));
    pattern.symptom = Symptom::Raises;
    pattern.error = error_gist(error);
    return Cause{.patterns = {pattern}};
  };
  const auto joins = [&](const std::string& error) {
    return same_cause(raising("a.neg_()", error), raising("a.abs_()", error));
  };
  EXPECT_FALSE(joins("a leaf Variable that requires grad is being used in an in-place operation."));
  EXPECT_FALSE(joins("A view was created in no_grad mode and is being modified inplace"));
  EXPECT_TRUE(joins("a node was invalid, but is an output"));
}

TEST(SameCause, AShortErrorDoesNotMatchDifferentOps) {
  const auto raising = [](const std::string& line, const std::string& error) {
    Pattern pattern = normalized(whole_pattern({line}));
    pattern.symptom = Symptom::Raises;
    pattern.error = error;
    return Cause{.patterns = {pattern}};
  };
  EXPECT_FALSE(
      same_cause(raising("t = a.flip(0)", "assertionerror"), raising("t = a.sum()", "assertionerror")));
  EXPECT_TRUE(
      same_cause(raising("t = a.flip(0)", "no layout for it"), raising("t = a.sum()", "no layout for it")));
}

TEST(SimulatedBugs, AreScopedToTheTargetsThatHaveTheirBugs) {
  EXPECT_THAT(simulated_bugs_for({.name = "paddle"}),
              ElementsAre("drop-inplace", "stale-view", "accept-illegal"));
  EXPECT_THAT(simulated_bugs_for({.name = "torch-aot"}), testing::Not(testing::Contains("drop-inplace")));
}

TEST(SimulatedBugs, MustHoldForOtherDataToo) {
  const auto simulated_fault_if = [](bool always) {
    // Unless `always`, the result matches a dropped write only if the first element is 1.
    Scripted target([always](const Case& program, const RunOptions&, Execution& execution) {
      if (calls(program, "neg"))
        execution.compiled.inputs[0].data[0] = always ? program.inputs[0].value.data[0] : Number::of_real(1);
    });
    return cause_of(make_case({"a: float32[1]"}, {"a.neg_()"}), target).simulation.fault;
  };
  EXPECT_EQ(simulated_fault_if(true), "drop-inplace");
  EXPECT_EQ(simulated_fault_if(false), "");
}

TEST(SimulatedBugs, MustNotBreakAStatementThatTheTargetGetsRightAlone) {
  // A dropped write would give the same shape, but it would also do so without `contiguous`.
  const Case program = on_two_inputs({"t = a.contiguous()", "t.unsqueeze_(0)"});
  EXPECT_EQ(cause_of(program, *with_planted({"split-identity"})).simulation.fault, "split-identity");
}

TEST(SimulatedBugs, MustNeedTheWarmUpCallThatTheTargetNeeds) {
  // A stale view gives the same wrong values, but on the first call too.
  const Case program =
      make_case({"x: float32[1]", "y: float32[1, 1, 1]"}, {"x.add_(1)", "t = v.clone()", "return t"},
                {.setup = {"v = x.broadcast_to([1, 1, 1])"}, .args = {"v", "x"}, .warmup = {{"y", "x"}}});
  EXPECT_EQ(cause_of(program, *with_planted({"reused-graph"})).simulation.fault, "reused-graph");
  // With this second fault the warm-up call goes wrong too, but only in its aliasing.
  EXPECT_EQ(cause_of(program, *with_planted({"reused-graph", "copy-back-alias"})).simulation.fault,
            "reused-graph");
}

TEST(SimulatedBugs, AFaultWithNoEffectExplainsNothingHoweverSmallTheDifference) {
  Scripted target([](const Case&, const RunOptions&, Execution& execution) {
    execution.compiled.outputs[0].data[0] = Number::of_real(2 + 0x1p-22);
  });
  const Case program = make_case({"a: float32[1]"}, {"r = a * 2", "return r"});
  const Judgement judgement = judge(program, target);
  EXPECT_EQ(explaining_fault(program, Dialect::Torch, judgement, differences_of(judgement).at(0),
                             Body{"drop-inplace"}),
            "");
}

TEST(SimulatedBugs, AreNotTrustedWithoutAnyPrediction) {
  EXPECT_FALSE(BugSimulation{"drop-inplace"}.is_trusted());
}

TEST(Attribution, ACommonBugDoesNotHideAnotherInTheSameTensor) {
  const auto target = with_planted({"drop-inplace", "stale-view"}, Dialect::Paddle);
  const Cause common = cause_of(on_two_inputs({"a.add_(b)"}), *target);
  const Case both = on_two_inputs({"b.add_(b)", "v = a[1]", "a[1] = 9", "r = v + b", "return r"});
  const Divergence divergence = attributed(both, *target, {common});
  EXPECT_THAT(divergence.matched_causes, ElementsAre("dropped-write"));
  EXPECT_THAT(divergence.open, ElementsAre(testing::Field(&Difference::kind, Kind::Value)));
  EXPECT_EQ(cause_of(both, *target, {.known = {common}}).simulation.fault, "stale-view");
}

TEST(Attribution, MatchedStatementsAreRemovedToRevealOtherBugs) {
  Scripted one = miscompiling({{"flip"}});
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), one);
  const Case program = on_two_inputs({"t = a.flip(0)", "r = t.cumsum(0)", "return r"});
  EXPECT_THAT(attributed(program, one, {flip}).open, IsEmpty());

  Scripted two = miscompiling({{"flip"}, {"cumsum"}});
  const Divergence divergence = attributed(program, two, {flip});
  EXPECT_THAT(divergence.matched_causes, ElementsAre(flip.id));
  EXPECT_EQ(divergence.open.size(), 1);
  EXPECT_THAT(print_body(divergence.program), ElementsAre("r = t.cumsum(0)", "return r"));
}

TEST(Attribution, APatternDoesNotMatchUnlessItsStatementsFailAlone) {
  Scripted before = miscompiling({{"flip"}});
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), before);
  Scripted after = miscompiling({{"flip", "cumsum"}});
  const Divergence divergence =
      attributed(on_two_inputs({"t = a.flip(0)", "r = t.cumsum(0)", "return r"}), after, {flip});
  EXPECT_THAT(divergence.matched_causes, IsEmpty());
  EXPECT_EQ(divergence.open.size(), 1);
}

TEST(Attribution, TheSamePatternInAnotherStageOrPassIsAnotherBug) {
  const auto flipping_in = [](const std::string& stage, const std::string& pass) {
    return Scripted(
        [=](const Case& program, const RunOptions& options, Execution& execution) {
          const bool reaches = options.stage.empty() || options.stage == "back" || options.stage == stage;
          if (reaches && options.disabled != Body{pass}) miscompile({"flip"}, program, execution);
        },
        kStaged);
  };
  const Case program = on_two_inputs({"r = a.flip(0)", "return r"});
  Scripted known = flipping_in("middle", "fold");
  const Cause cause = cause_of(program, known);
  EXPECT_THAT(attributed(program, known, {cause}).matched_causes, ElementsAre(cause.id));
  for (Scripted other : {flipping_in("middle", "inline"), flipping_in("back", "fold")})
    EXPECT_THAT(attributed(program, other, {cause}).matched_causes, IsEmpty());
}

TEST(Diagnosis, ARecordedCaseKeepsItsOwnError) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    if (!calls(program, "flip")) return;
    execution.compiled = raised(calls(program, "cumsum") ? "KeyError: two planted faults meet"
                                                         : "KeyError: one planted fault here");
  });
  const Case program = on_two_inputs({"t = a.flip([0])", "u = t.cumsum(0)", "return u"});
  EXPECT_EQ(cause_of(program, target).patterns[0].error, "one planted fault here");
  EXPECT_EQ(cause_of(program, target, {.keeps_error = true}).patterns[0].error, "two planted faults meet");
}

TEST(Attribution, AKnownErrorDoesNotHideAWrongResult) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    miscompile({"cumsum"}, program, execution);
    if (calls(program, "flip")) execution.compiled = raised("RuntimeError: no kernel for this op");
  });
  const Cause error = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  const Divergence divergence =
      attributed(on_two_inputs({"t = a.flip(0)", "r = b.cumsum(0)", "return t, r"}), target, {error});
  EXPECT_THAT(divergence.matched_causes, ElementsAre(error.id));
  EXPECT_THAT(divergence.open, ElementsAre(testing::Field(&Difference::kind, Kind::Value)));
}

TEST(Attribution, AnInterruptedExperimentIsRetried) {
  Scripted target = miscompiling({{"flip"}});
  const Case program = on_two_inputs({"r = a.flip(0)", "return r"});
  const std::vector<Cause> causes = {cause_of(program, target)};
  Divergence divergence{program, judge(program, target)};
  attribute(std::array{&divergence}, causes, target, {.stop = [] { return true; }});
  EXPECT_THAT(divergence.matched_causes, IsEmpty());
  attribute(std::array{&divergence}, causes, target, {});
  EXPECT_THAT(divergence.open, IsEmpty());
}

TEST(Attribution, OtherDifferencesStayOpenIfTheRemainderIsRefused) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    for (const char* op : {"flip", "cumsum"}) miscompile({op}, program, execution);
    if (calls(program, "cumsum") && !calls(program, "flip")) execution.unpromised = "a rule";
  });
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  const Case program = on_two_inputs({"t = a.flip(0)", "r = b.cumsum(0)", "return t, r"});
  EXPECT_EQ(attributed(program, target, {flip}).open.size(), 1);
}

// Planted: `flip` and `roll` are lowered to one wrong op, and the same pass has a second bug in `cumsum`.
Scripted lowering_wrongly() {
  return Scripted(
      [](const Case& program, const RunOptions& options, Execution& execution) {
        for (const char* op : {"flip", "roll", "cumsum"}) miscompile({op}, program, execution);
        for (int i = 0; i < std::ssize(program.body) && options.locate && !execution.location; ++i) {
          const std::string_view op = program.body[i].op->name;
          if (op == "flip" || op == "roll") execution.location = {"backend", "lower", "gather", i};
          if (op == "cumsum") execution.location = {"backend", "lower", "scan", i};
        }
      },
      {.name = "locating", .locates = true});
}

TEST(Attribution, ASignatureMatchesAnotherSpellingWithoutAReduction) {
  Scripted target = lowering_wrongly();
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target, {.generalize = false});
  EXPECT_EQ(signature_text(flip), "backend: lower: gather");
  const Case rolls = on_two_inputs({"t = a + b", "u = t.roll(1, 0)", "r = u * 2", "return r"});
  target.runs.clear();
  const Divergence divergence = attributed(rolls, target, {flip});
  EXPECT_THAT(divergence.matched_causes, ElementsAre(flip.id));
  EXPECT_THAT(divergence.open, IsEmpty());
  EXPECT_EQ(target.runs.size(), 3);  // The verdict, the location, and the program without `roll`.
}

TEST(Attribution, AKnownSignatureDoesNotHideAnotherBugInItsPass) {
  Scripted target = lowering_wrongly();
  const Cause flip = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target, {.generalize = false});
  const Divergence divergence =
      attributed(on_two_inputs({"t = a.roll(1, 0)", "r = t.cumsum(0)", "return r"}), target, {flip});
  EXPECT_THAT(divergence.matched_causes, ElementsAre(flip.id));
  EXPECT_EQ(divergence.open.size(), 1);
  EXPECT_THAT(print_body(divergence.program), ElementsAre("r = t.cumsum(0)", "return r"));
}

TEST(Attribution, AnErrorAtAKnownPlaceCostsNoCompile) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    execution.compiled = raised("AssertionError");
    execution.error_place = calls(program, "sum") ? "lowering.reduce" : "lowering.index";
  });
  const Cause known = cause_of(on_two_inputs({"r = a.flip(0)", "return r"}), target);
  target.runs.clear();
  EXPECT_THAT(attributed(on_two_inputs({"r = a.roll(1, 0)", "return r"}), target, {known}).open, IsEmpty());
  EXPECT_EQ(target.runs.size(), 1);
  EXPECT_THAT(attributed(on_two_inputs({"r = a.sum()", "return r"}), target, {known}).matched_causes,
              IsEmpty());
}

TEST(VerdictCache, AnswersOnlyTheSameCaseWithTheSameSettings) {
  Scripted target = miscompiling({{"flip"}});
  Case program = on_two_inputs({"r = a.flip(0)", "return r"});
  const auto runs_again = [&](const RunOptions& options) {
    const std::size_t before = target.runs.size();
    EXPECT_EQ(judge(program, target, {.run = options}).verdict, Verdict::Diverge);
    return target.runs.size() > before;
  };
  EXPECT_TRUE(runs_again({.cached = true}));
  EXPECT_FALSE(runs_again({.cached = true}));
  EXPECT_TRUE(runs_again({}));
  EXPECT_TRUE(runs_again({.disabled = {"fuse"}, .cached = true}));
  program.race = true;
  EXPECT_TRUE(runs_again({.cached = true}));
  EXPECT_TRUE(runs_again({.cached = true}));
}

TEST(Cause, RoundTripsThroughText) {
  const Cause cause = cause_of(on_two_inputs({"a.copy_(b)", "b.neg_()"}), *with_planted({"late-copy"}));
  const Cause back = parse_cause(print_cause(cause));
  EXPECT_EQ(back.patterns, cause.patterns);
  EXPECT_EQ(print_cause(back), print_cause(cause));
  EXPECT_THROW(parse_cause(print_cause({.id = "../elsewhere"})), CaseError);
}

TEST(Cause, AWrappedErrorIsIdentifiedByTheInnermostOne) {
  const auto gist = [](const std::string& error) {
    return framework_error({.side = Side::Static, .execution = {.compiled = raised(error)}});
  };
  EXPECT_EQ(gist("TorchRuntimeError: failed to run FX node: got RuntimeError('no kernel for it')"),
            "no kernel for it");
  EXPECT_EQ(gist("BackendCompilerFailed: backend='inductor' raised: ValueError: bad view"), "bad view");
  EXPECT_EQ(gist("RuntimeError: no numel\nframe #0: c10::Error::Error(c10::SourceLocation)").substr(0, 8),
            "no numel");
  EXPECT_NE(gist("TorchRuntimeError: failed to run FX node: got AssertionError(ToFloat(False))"),
            gist("TorchRuntimeError: failed to run FX node: got KeyError(3)"));
}

}  // namespace
}  // namespace conform
