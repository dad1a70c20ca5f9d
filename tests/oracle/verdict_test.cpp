#include "oracle/verdict/verdict.h"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/program/case_file.h"
#include "oracle/verdict/status.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using End = Observation::End;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Case doubling() { return make_case({"x: float32[2, 2]"}, {"y = x * 2", "return y"}); }
Case illegal() { return make_case({"x: int64[2]"}, {"x.add_(0.5)"}); }

Judgement judge_after(const Case& program, const std::function<void(Execution&)>& change,
                      const JudgeOptions& options = {}) {
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) { change(execution); });
  return judge(program, target, options);
}

void scale(Array& array, double factor) {
  array.data[0] = Number::of_real(round_to(array.dtype, array.real(0) * factor));
}

TEST(Verdict, EqualRunsAgree) {
  const Judgement judgement = judge(doubling(), *with_planted({}));
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
  EXPECT_THAT(judgement.kinds, IsEmpty());
  EXPECT_EQ(judgement.mismatch, ReferenceMismatch::None);
}

TEST(Verdict, BothRaisingAgreesOnlyIfTheReferenceRaisesToo) {
  const auto both_raise = [](Execution& execution) {
    execution.eager = execution.compiled = raised("no kernel");
  };
  EXPECT_EQ(judge_after(illegal(), both_raise).verdict, Verdict::Agree);
  const Judgement judgement = judge_after(doubling(), both_raise);
  EXPECT_EQ(judgement.verdict, Verdict::Unsupported);
  EXPECT_EQ(judgement.mismatch, ReferenceMismatch::EagerRaises);
}

TEST(Verdict, AnUndefinedProgramIsNeverRun) {
  Scripted target([](const Case&, const RunOptions&, Execution&) {});
  const Judgement judgement =
      judge(make_case({"x: float32[4]"}, {"v = x.as_strided([3, 2], [1, 1])", "v.add_(1)"}), target);
  EXPECT_EQ(judgement.verdict, Verdict::Undefined);
  EXPECT_THAT(judgement.rule, HasSubstr("overlap"));
  EXPECT_THAT(target.runs, IsEmpty());
}

TEST(Verdict, TheTargetsReasonBecomesTheRule) {
  const auto expect = [](Verdict verdict, const std::function<void(Execution&)>& change) {
    const Judgement judgement = judge_after(doubling(), change);
    EXPECT_EQ(judgement.verdict, verdict);
    EXPECT_EQ(judgement.rule, "why");
    EXPECT_THAT(judgement.kinds, IsEmpty());
  };
  expect(Verdict::Unsupported, [](Execution& execution) { execution = {.unsupported = "why"}; });
  expect(Verdict::Error, [](Execution& execution) { execution.failure = "why"; });
  expect(Verdict::Refused, [](Execution& execution) {
    execution.compiled = raised("declined");
    execution.refusal = "why";
  });
  expect(Verdict::Refused, [](Execution& execution) {
    scale(execution.compiled.outputs[0], 2);
    execution.unpromised = "why";
  });
}

TEST(Verdict, UnpromisedAliasingIsNotCompared) {
  const Judgement judgement = judge_after(doubling(), [](Execution& execution) {
    execution.compiled.aliases = {{Observed::input(0), Observed::output(0)}};
    execution.unpromised_aliasing = "why";
  });
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
}

TEST(Verdict, UnpromisedAliasingExcusesNoWrongValue) {
  const Judgement judgement = judge_after(doubling(), [](Execution& execution) {
    execution.compiled.aliases = {{Observed::input(0), Observed::output(0)}};
    scale(execution.compiled.outputs[0], 2);
    execution.unpromised_aliasing = "why";
  });
  EXPECT_EQ(judgement.verdict, Verdict::Diverge);
}

TEST(Kinds, EachDifferenceGetsItsKind) {
  const auto kinds = [](const std::function<void(Observation&)>& change) {
    return kind_names(judge_after(doubling(), [&](Execution& execution) { change(execution.compiled); }));
  };
  EXPECT_THAT(kinds([](Observation& run) { scale(run.outputs[0], 2); }), ElementsAre("value"));
  EXPECT_THAT(kinds([](Observation& run) { run.outputs[0].shape = {4}; }), ElementsAre("shape"));
  EXPECT_THAT(kinds([](Observation& run) { run.outputs.clear(); }), ElementsAre("shape"));
  EXPECT_THAT(kinds([](Observation& run) { run.outputs[0].dtype = DType::Float64; }), ElementsAre("dtype"));
  EXPECT_THAT(kinds([](Observation& run) { scale(run.inputs[0], 2); }), ElementsAre("mutation"));
  EXPECT_THAT(kinds([](Observation& run) { run.inputs[0].shape = {4}; }), ElementsAre("mutation"));
  EXPECT_THAT(kinds([](Observation& run) { run.inputs[0].dtype = DType::Float64; }), ElementsAre("mutation"));
  EXPECT_THAT(kinds([](Observation& run) {
                run.aliases = {{Observed::input(0), Observed::output(0)}};
              }),
              ElementsAre("alias"));
  EXPECT_THAT(kinds([](Observation& run) { run = raised("oops"); }), ElementsAre("legality"));
  EXPECT_THAT(kinds([](Observation& run) { run = ended(End::Crashed, "SIGSEGV"); }), ElementsAre("crash"));
  EXPECT_THAT(kinds([](Observation& run) { run = ended(End::TimedOut, "late"); }), ElementsAre("timeout"));
  EXPECT_THAT(kinds([](Observation& run) {
                scale(run.inputs[0], 2);
                scale(run.outputs[0], 2);
              }),
              ElementsAre("value", "mutation"));
}

TEST(Kinds, TheSideIsTheOneThatFailed) {
  EXPECT_EQ(judge(illegal(), *with_planted({"accept-illegal"})).side, Side::Eager);
  EXPECT_EQ(judge_after(doubling(), [](Execution& runs) { runs.compiled = raised("oops"); }).side,
            Side::Static);
  EXPECT_EQ(judge_after(doubling(), [](Execution& runs) { runs = {.eager = ended(End::Crashed, "")}; }).side,
            Side::Eager);
}

TEST(Kinds, StridesCountOnlyOnRequest) {
  const auto transposed = [](Execution& execution) { execution.compiled.output_strides = {{1, 2}}; };
  EXPECT_EQ(judge_after(doubling(), transposed).verdict, Verdict::Agree);
  EXPECT_THAT(kind_names(judge_after(doubling(), transposed, {.strides = true})), ElementsAre("stride"));
}

TEST(Values, AnExactResultHasNoTolerance) {
  const auto last_bit = [](Execution& execution) { scale(execution.compiled.outputs[0], 1 + 0x1p-23); };
  EXPECT_EQ(judge_after(doubling(), last_bit).verdict, Verdict::Diverge);
}

TEST(Values, NanEqualsNanAndZeroHasNoSign) {
  const Case program = make_case({"x: float32[2] = [nan, 0]"}, {"y = x.clone()", "return y"});
  const Judgement judgement = judge_after(program, [](Execution& execution) {
    execution.compiled.outputs[0].data = {Number::of_real(-std::nan("")), Number::of_real(-0.0)};
  });
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
}

TEST(Values, ARoundedResultMayBeOffByNoiseAlone) {
  const Case program = make_case({"x: float32[2]"}, {"y = x.exp()", "return y"});
  const auto off_by = [&](double factor) {
    return judge_after(program, [&](Execution& runs) { scale(runs.compiled.outputs[0], factor); }).verdict;
  };
  EXPECT_EQ(off_by(1 + 0x1p-22), Verdict::Agree);
  EXPECT_EQ(off_by(1.01), Verdict::Diverge);
}

TEST(Values, TheCompiledRunMayBeCloserToTheFloat64Reference) {
  const Case program = make_case({"x: float32[2]"}, {"y = x.exp()", "return y"});
  const Judgement judgement =
      judge_after(program, [](Execution& runs) { scale(runs.eager.outputs[0], 1.01); });
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
  EXPECT_EQ(judgement.mismatch, ReferenceMismatch::Value);
}

TEST(Values, CancellationWidensTheNoise) {
  const Case program =
      make_case({"x: float32[1] = [10]"}, {"e = x.exp()", "f = x.exp()", "y = e - f", "return y"});
  const auto gives = [&](double value) {
    return judge_after(program,
                       [&](Execution& runs) { runs.compiled.outputs[0].data = {Number::of_real(value)}; });
  };
  EXPECT_EQ(gives(0x1p-9).verdict, Verdict::Agree);  // One unit in the last place of e.
  EXPECT_EQ(gives(8).verdict, Verdict::Diverge);
}

TEST(ReferenceMismatches, EachWayToContradictTheEngineIsNamed) {
  const auto mismatch = [](const Case& program, const std::function<void(Observation&)>& change) {
    const Judgement judgement =
        judge_after(program, [&](Execution& runs) { change(runs.eager); }, {.run = {.eager_only = true}});
    EXPECT_EQ(judgement.verdict, Verdict::Agree);
    return judgement.mismatch;
  };
  EXPECT_EQ(mismatch(doubling(), [](Observation&) {}), ReferenceMismatch::None);
  EXPECT_EQ(mismatch(doubling(), [](Observation& run) { scale(run.outputs[0], 2); }),
            ReferenceMismatch::Value);
  EXPECT_EQ(mismatch(doubling(), [](Observation& run) { run.outputs[0].shape = {4}; }),
            ReferenceMismatch::Shape);
  EXPECT_EQ(mismatch(doubling(), [](Observation& run) { run.inputs[0].dtype = DType::Float64; }),
            ReferenceMismatch::DType);
  EXPECT_EQ(mismatch(doubling(),
                     [](Observation& run) {
                       run.aliases = {{Observed::input(0), Observed::output(0)}};
                     }),
            ReferenceMismatch::Alias);
  EXPECT_EQ(mismatch(doubling(), [](Observation& run) { run = raised("oops"); }),
            ReferenceMismatch::EagerRaises);
  EXPECT_EQ(mismatch(doubling(), [](Observation& run) { run = ended(End::Crashed, ""); }),
            ReferenceMismatch::EagerDies);
  EXPECT_EQ(mismatch(illegal(), [](Observation& run) { run = ended(End::Returned, ""); }),
            ReferenceMismatch::EagerAccepts);
}

TEST(Confirmation, UsesAFreshWorker) {
  Scripted target([](const Case&, const RunOptions& options, Execution& execution) {
    if (!options.fresh) execution.compiled = raised("left over from another program");
  });
  const Judgement first = judge(doubling(), target);
  ASSERT_EQ(first.verdict, Verdict::Diverge);
  EXPECT_EQ(confirm(doubling(), first, target).verdict, Verdict::Agree);
  EXPECT_EQ(target.runs.back().timeout_factor, 1);
}

TEST(Confirmation, GivesATimeoutTenTimesTheLimit) {
  for (const int needed : {10, 11}) {
    Scripted target([&](const Case&, const RunOptions& options, Execution& execution) {
      if (options.timeout_factor < needed) execution.compiled = ended(End::TimedOut, "late");
    });
    const Judgement second = confirm(doubling(), judge(doubling(), target), target);
    EXPECT_EQ(second.verdict, needed == 10 ? Verdict::Agree : Verdict::Diverge);
    EXPECT_TRUE(target.runs.back().fresh);
  }
}

TEST(Verdict, AFloat64ResultThatWentThroughFloat32Diverges) {
  const Case program = make_case({"x: float64[2]"}, {"y = x / 3", "return y"});
  const auto off_by = [&](double factor) {
    return judge_after(program, [&](Execution& runs) { scale(runs.compiled.outputs[0], factor); }).verdict;
  };
  EXPECT_EQ(off_by(1 + 3e-8), Verdict::Diverge);
  EXPECT_EQ(off_by(1 + 1e-15), Verdict::Agree);
}

TEST(Verdict, ACaseThatTheEngineDoesNotModelIsStillCompared) {
  const Case program = make_case({"x: float32[2]"}, {"n = x.to(int8)", "y = n + 256", "return y"});
  ASSERT_EQ(evaluate(program, Dialect::Torch).status, Reference::Status::Unsupported);
  const auto with_result = [&](double factor) {
    return judge_after(program, [&](Execution& runs) {
      runs.eager = runs.compiled =
          evaluate(make_case({"x: float32[2]"}, {"y = x * 2", "return y"}), Dialect::Torch).observation;
      scale(runs.compiled.outputs[0], factor);
    });
  };
  EXPECT_EQ(with_result(1 + 1e-7).verdict, Verdict::Agree);
  EXPECT_EQ(with_result(2).verdict, Verdict::Diverge);
  EXPECT_EQ(with_result(2).mismatch, ReferenceMismatch::None);
  EXPECT_EQ(judge(program, *with_planted({})).verdict, Verdict::Unsupported);
}

TEST(Statuses, ARecordHoldsFromItsVersionOn) {
  Case program = make_case({"x: float32[2]"}, {"x.neg_()"});
  program.known["t"] = {.kinds = {"mutation"},
                        .since = {{.status = Known::Status::Open, .version = "2.20"},
                                  {.status = Known::Status::Fixed, .version = "2.16.0"}}};
  program = parse_case(print_case(program), "case");
  const Judgement diverges = judge(program, *with_planted({"drop-inplace"}));
  const auto on = [&](const char* version) {
    return status_of(program, diverges, {.name = "t", .version = version});
  };
  EXPECT_EQ(on("torch 2.9.1"), Status::Known);
  EXPECT_EQ(on("torch 2.16.0a0+git1234"), Status::Known);
  EXPECT_EQ(on("torch 2.16.0+cu130"), Status::New);
  EXPECT_EQ(on("torch 2.17.0.dev20270101"), Status::New);
  EXPECT_EQ(on("torch 2.20.0"), Status::Known);
}

TEST(Statuses, KnownNeedsAnOpenRecordThatListsEveryKind) {
  Case program = make_case({"x: float32[2]"}, {"x.neg_()", "return x"});
  const Judgement diverges = judge(program, *with_planted({"drop-inplace"}));
  const Judgement agrees = judge(program, *with_planted({}));
  EXPECT_EQ(status_of(program, diverges, {.name = "builtin"}), Status::New);
  EXPECT_EQ(status_of(program, agrees, {.name = "builtin"}), std::nullopt);

  program.known["builtin"] = {.kinds = {"value"}};
  EXPECT_EQ(status_of(program, diverges, {.name = "builtin"}), Status::New);
  program.known["builtin"] = {.kinds = {"value", "mutation"}};
  EXPECT_EQ(status_of(program, diverges, {.name = "builtin"}), Status::Known);
  EXPECT_EQ(status_of(program, diverges, {.name = "builtin"}, true), Status::New);
  EXPECT_EQ(status_of(program, diverges, {.name = "paddle"}), Status::New);
  EXPECT_EQ(status_of(program, agrees, {.name = "builtin"}), Status::Fixed);
  program.known["builtin"].status = Known::Status::Fixed;
  EXPECT_EQ(status_of(program, diverges, {.name = "builtin"}), Status::New);
}

}  // namespace
}  // namespace conform
