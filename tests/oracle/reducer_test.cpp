#include "oracle/reducer/reducer.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "engine/compiler/faults.h"
#include "engine/program/case_file.h"
#include "engine/program/verifier.h"
#include "fuzz/generator/generator.h"
#include "oracle/causes/diagnosis.h"
#include "oracle/reducer/editing.h"
#include "oracle/reducer/origin.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using Lines = std::vector<std::string>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Every case that one pass proposes.
std::vector<Case> candidates(std::string_view name, const Case& program, std::string_view witness = "") {
  reducer::Draft draft{single_assignment(program)};
  if (!witness.empty()) draft.witness = std::ranges::find(program.names, witness) - program.names.begin();
  const Analysis analysis(draft.program, Dialect::Torch, true);
  std::vector<Case> cases;
  for (const auto& edit :
       std::ranges::find(reducer::pass_table(), name, &reducer::Pass::name)->propose(draft, analysis)) {
    reducer::Draft next = draft;
    edit(next);
    reducer::prune(next.program);
    EXPECT_EQ(verify(next.program), std::nullopt);
    cases.push_back(std::move(next.program));
  }
  return cases;
}

std::vector<Lines> proposals(std::string_view name, const Case& program, std::string_view witness = "") {
  std::vector<Lines> all;
  for (const Case& candidate : candidates(name, program, witness)) all.push_back(lines_of(candidate));
  return all;
}

Reduction reduced(const Case& program, Target& target, const ReduceOptions& options = {}) {
  const Judgement judgement = judge(program, target, options.judge);
  const Difference kept =
      options.judge.run.eager_only ? mismatch_of(judgement) : differences_of(judgement).at(0);
  return reduce({program, judgement, kept}, target, options);
}

// The compiled run raises if the program calls the op.
Scripted::Script rejecting(std::string op) {
  return [op](const Case& program, const RunOptions&, Execution& execution) {
    if (calls(program, op)) execution.compiled = raised("RuntimeError: no " + op);
  };
}

TEST(Statements, FirstKeepsOnlyWhatAffectsTheWitness) {
  const Case program =
      make_case({"a: float32[2]", "b: float32[2]"},
                {"v = a[1:]", "b.neg_()", "a.neg_()", "r = v * 2", "a.abs_()", "return r, b"});
  EXPECT_THAT(proposals("statements", program, "r")[0],
              ElementsAre("a: float32[2]", "v = a[1:]", "a.neg_()", "r = v * 2", "return r"));
}

TEST(Statements, UsersOfARemovedWriteGetItsDestination) {
  const Case program = make_case({"a: float32[2]"}, {"b = a.neg_()", "r = b * 2", "return r"});
  EXPECT_THAT(proposals("statements", program), Contains(Lines{"a: float32[2]", "r = a * 2", "return r"}));
}

TEST(Outputs, ReturnsFewerOrEarlierTensors) {
  const auto all =
      proposals("outputs", make_case({"a: float32[2]"}, {"b = a * 2", "c = b * 3", "return a, c"}));
  EXPECT_THAT(all, Contains(Contains("return c")));
  EXPECT_THAT(all, Contains(Contains("return a, b")));
  EXPECT_THAT(all, Contains(Not(Contains(HasSubstr("return")))));
}

TEST(Outputs, ReturnsWhatWasWrittenInPlaceOfItsDestination) {
  const Case program = make_case({"a: float32[2]"}, {"b = a * 2", "a.copy_(b)", "return a"});
  EXPECT_THAT(proposals("outputs", program, "a"), Contains(Contains("return b")));
}

TEST(PureForms, GiveLaterUsersTheResult) {
  const Case program =
      make_case({"a: float32[2]", "b: float32[2]"}, {"neg(a, out=b)", "c = b * 2", "return c"});
  EXPECT_THAT(print_body(candidates("pure_forms", program).at(0)),
              ElementsAre("t3 = neg(a)", "c = t3 * 2", "return c"));
}

TEST(Calls, DropsWarmUpsAndDynamicShapes) {
  Case program =
      make_case({"a: float32[2]", "b: float32[3]"}, {"a.neg_()"}, {.args = {"a"}, .warmup = {{"b"}, {"a"}}});
  program.dynamic = true;
  const std::vector<Case> all = candidates("calls", program);
  EXPECT_TRUE(std::ranges::any_of(all, [](const Case& next) { return next.warmup.empty() && next.dynamic; }));
  EXPECT_TRUE(std::ranges::any_of(all, [](const Case& next) { return next.warmup.size() == 1; }));
  EXPECT_TRUE(std::ranges::any_of(all, [](const Case& next) { return !next.dynamic; }));
}

TEST(ValueToInput, TakesTheValueFromTheEngine) {
  const Case program = make_case({"a: float32[2, 2]"}, {"b = a.sum(0)", "b.neg_()", "return b"});
  const std::vector<Case> all = candidates("value_to_input", program, "b");
  const auto folded = std::ranges::find(all, Lines{"b: float32[2]", "b.neg_()", "return b"}, lines_of);
  ASSERT_NE(folded, all.end());
  EXPECT_THAT(folded->inputs[0].value.data, ElementsAre(Number::of_real(4), Number::of_real(6)));
}

TEST(ValueToInput, ReplacesTheSetup) {
  const Case program = make_case({"a: float32[3]"}, {"b.neg_()"}, {.setup = {"b = a[1:]"}, .args = {"b"}});
  EXPECT_THAT(proposals("value_to_input", program), Contains(Lines{"b: float32[2]", "b.neg_()"}));
}

TEST(Bypass, ConnectsUsersToAnOperand) {
  const Case program = make_case({"a: float32[2, 3]"}, {"v = a[0]", "v.neg_()"});
  EXPECT_THAT(proposals("bypass", program),
              ElementsAre(Lines{"a: float32[2, 3]", "a.neg_()"}, Lines{"a: float32[3]", "a.neg_()"}));
}

TEST(SimplerOps, SwapsWithinARoleAndNeverBack) {
  const auto all =
      proposals("simpler_ops", make_case({"a: float32[2, 2]"}, {"v = a.diagonal()", "v.add_(1)"}));
  EXPECT_THAT(all, Contains(Contains("v = a[0]")));
  EXPECT_THAT(all, testing::Each(Contains("v.add_(1)")));
}

TEST(Inputs, DropsUnusedOnesAndReplacesOperandsWithNumbers) {
  const auto all =
      proposals("inputs", make_case({"a: float32[2]", "b: float32[2]", "c: int64[1]"}, {"a.mul_(b)"}));
  EXPECT_THAT(all, Contains(Lines{"a: float32[2]", "b: float32[2]", "a.mul_(b)"}));
  EXPECT_THAT(all, Contains(Lines{"a: float32[2]", "a.mul_(2)"}));
}

TEST(DTypes, ChangeInInputsAndArgumentsTogether) {
  const Case program = make_case({"a: int8[2]"}, {"b = a.to(int8)"});
  EXPECT_THAT(proposals("dtypes", program), Contains(Lines{"a: float32[2]", "b = a.to(float32)"}));
  EXPECT_THAT(proposals("dtypes", program), Contains(Lines{"a: int64[2]", "b = a.to(int64)"}));
}

TEST(Data, CountUp) {
  const Case first = candidates("values", make_case({"a: float32[2] = [-7.5, nan]"}, {"a.neg_()"}))[0];
  EXPECT_THAT(first.inputs[0].value.data, ElementsAre(Number::of_real(1), Number::of_real(2)));
}

TEST(Ranks, DropOneDimensionFromAllThatBroadcast) {
  const Case program = make_case({"a: float32[2, 3, 4]", "b: float32[3, 4]"}, {"a.add_(b)"});
  EXPECT_THAT(proposals("ranks", program), Contains(Lines{"a: float32[2, 4]", "b: float32[4]", "a.add_(b)"}));
}

TEST(Sizes, ShrinkInInputsAndShapesTogether) {
  const Case program = make_case({"a: float32[5]", "b: float32[5]"}, {"c = a.expand([3, 5])"});
  EXPECT_THAT(proposals("sizes", program),
              Contains(Lines{"a: float32[2]", "b: float32[2]", "c = a.expand([3, 2])"}));
}

TEST(Arguments, BecomeSimpler) {
  const auto all =
      proposals("arguments", make_case({"a: float32[9]"}, {"b = add(a, 7, alpha=3)", "c = b[2:8:3]"}));
  for (const char* line :
       {"b = a.add(7, alpha=3)", "b = add(a, 7)", "b = add(a, 1, alpha=3)", "c = b[2::3]"}) {
    EXPECT_THAT(all, Contains(Contains(line)));
  }
}

TEST(Names, FollowFirstUse) {
  const Case program = make_case({"p: float32[2]", "q: int64[2]"}, {"a = q[:]", "b = a + p", "return b"});
  EXPECT_THAT(proposals("names", program)[0],
              ElementsAre("x: int64[2]", "y: float32[2]", "v = x[:]", "t = v + y", "return t"));
}

// Output 0 is wrong because of a stale view, and output 1 because of a dropped write.
Case two_bugs() {
  return make_case({"a: float32[4, 5]", "b: float64[3, 3]", "c: float32[5]"},
                   {"s = a * 2", "v = s.transpose(0, 1)", "b.mul_(3)", "s[1] = c", "w = v + 1", "u = b.sum()",
                    "return w, u"});
}

TEST(Reducer, KeepsTheChosenDifferenceAndNotAnotherBug) {
  const auto target = with_planted({"drop-inplace", "stale-view"}, Dialect::Paddle);
  const Case program = two_bugs();
  const Judgement judgement = judge(program, *target);
  const auto diverges_with = [](const Case& minimal, const std::string& fault) {
    return judge(minimal, *with_planted({fault}, Dialect::Paddle)).verdict == Verdict::Diverge;
  };
  const std::vector<Difference> differences = differences_of(judgement);
  for (const int output : {0, 1}) {
    const Reduction result = reduce({program, judgement, differences[output]}, *target);
    SCOPED_TRACE(print_case(result.program));
    EXPECT_TRUE(result.minimal && result.confirmed);
    EXPECT_EQ(result.judgement.kinds[0], Kind::Value);
    EXPECT_EQ(result.program.body.size(), output == 0 ? 2 : 1);
    EXPECT_EQ(diverges_with(result.program, "stale-view"), output == 0);
    EXPECT_EQ(diverges_with(result.program, "drop-inplace"), output == 1);
  }
}

TEST(Reducer, AnAcceptedIllegalWriteDoesNotBecomeADroppedOne) {
  const auto target = with_planted({"drop-inplace", "accept-illegal"});
  const Reduction result = reduced(
      make_case({"a: float32[5]", "b: float32[4, 5]"}, {"a.neg_()", "c = b * 2", "a.add_(c)"}), *target);
  EXPECT_THAT(kind_names(result.judgement), ElementsAre("legality"));
  EXPECT_EQ(result.program.body.size(), 1);
}

TEST(Reducer, OneErrorDoesNotBecomeAnother) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    rejecting("neg")(program, options, execution);
    rejecting("flip")(program, options, execution);
  });
  const Case program = make_case({"a: float32[3]"}, {"b = a.neg()", "c = b.flip(0)", "return c"});
  EXPECT_THAT(lines_of(reduced(program, target).program), ElementsAre("x: float32[1]", "t = x.flip(0)"));
}

TEST(Reducer, RepairsIndicesAndShapesAsTensorsShrink) {
  const Case program = make_case({"a: float32[6, 7, 8]", "i: int64[3] = [7, 5, 6]"},
                                 {"b = a.view(42, 8)", "c = b.index_select(1, i)", "return c"});
  Scripted target([](const Case& next, const RunOptions& options, Execution& execution) {
    if (calls(next, "view")) rejecting("index_select")(next, options, execution);
  });
  const Reduction result = reduced(program, target);
  for (const Input& input : result.program.inputs)
    EXPECT_EQ(input.value.numel(), 1) << print_case(result.program);
}

TEST(Reducer, TheTargetSeesOnlyWhatTheEngineFindsDefined) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    EXPECT_EQ(evaluate(program, Dialect::Torch).status, Reference::Status::Defined) << print_case(program);
    rejecting("sum")(program, options, execution);
  });
  const Reduction result = reduced(two_bugs(), target);
  EXPECT_EQ(result.runs + 1, target.runs.size());
  EXPECT_LT(result.runs, 30);
}

TEST(Reducer, PacksCandidatesAndReducesOnTheStageBeforeTheTargetsOwn) {
  const auto wrong_flip = [](const Case& program, const RunOptions&, Execution& execution) {
    const Analysis analysis(program, Dialect::Torch);
    for (std::size_t i = 0; i < program.returns.size(); ++i) {
      const std::vector<bool> slice = analysis.slice({analysis.program().returns[i]});
      for (int at = 0; at < statement_count(program); ++at) {
        if (slice[at] && statement_at(program, at).op->name == "flip")
          std::ranges::fill(execution.compiled.outputs[i].data, Number::of_real(-77));
      }
    }
  };
  const Case program = make_case(
      {"a: float64[4, 5]", "b: float64[4, 5]"},
      {"c = a + b", "d = c.t()", "e = d.flip(0)", "b.neg_()", "g = e * 3", "h = g.sum(0)", "return h, b"});
  const TargetInfo info{.stages = {"front", "middle", "back"}, .stage = "back", .pack = 10};
  Scripted packing(wrong_flip, info);
  Scripted unpacked(wrong_flip, info);
  const Reduction fast = reduced(program, packing);
  const Reduction slow = reduced(program, unpacked, {.fast = false});
  EXPECT_THAT(lines_of(fast.program), ElementsAre("x: float32[1]", "t = x.flip(0)", "return t"));
  EXPECT_EQ(lines_of(fast.program), lines_of(slow.program));
  EXPECT_EQ(fast.runs + 1, packing.runs.size());
  EXPECT_LE(2 * fast.runs, slow.runs);
  // Only the confirmation reaches the last stage, which is the one that takes the time.
  EXPECT_EQ(std::ranges::count(packing.runs, "middle", &RunOptions::stage), fast.runs - 1);
  EXPECT_TRUE(packing.runs.back().fresh && !packing.runs.back().fast_paths &&
              packing.runs.back().stage.empty());
}

TEST(Reducer, GivesUpPacksButNotFastPathsIfACandidateFailsOnlyInAPack) {
  // Planted: every output is wrong if the function calls `flip` anywhere.
  Scripted target(
      [](const Case& program, const RunOptions&, Execution& execution) {
        for (Array& output : execution.compiled.outputs) {
          if (calls(program, "flip")) std::ranges::fill(output.data, Number::of_real(-77));
        }
      },
      {.pack = 10});
  const Reduction result = reduced(
      make_case({"a: float32[4]"}, {"c = a + 1", "d = c.flip(0)", "e = d * 3", "h = e.neg()", "return h"}),
      target);
  EXPECT_TRUE(result.confirmed);
  EXPECT_THAT(print_lines(result.program.body, result.program.names), ElementsAre("t = x.flip(0)"));
  // Only the first run and the last use no fast paths.
  EXPECT_EQ(std::ranges::count(target.runs, false, &RunOptions::fast_paths), 2);
}

TEST(Reducer, GivesUpPacksIfTheyHideTheBug) {
  // Planted: the result of `flip` is wrong if the function returns nothing else.
  Scripted target(
      [](const Case& program, const RunOptions&, Execution& execution) {
        if (calls(program, "flip") && program.body[0].results == program.returns)
          std::ranges::fill(execution.compiled.outputs[0].data, Number::of_real(-77));
      },
      {.pack = 10});
  const Reduction result =
      reduced(make_case({"a: float64[4, 3]", "b: float64[2]"}, {"c = a.flip(0)", "return c"}), target);
  EXPECT_THAT(lines_of(result.program), ElementsAre("x: float32[1]", "t = x.flip(0)", "return t"));
}

TEST(Reducer, TriesTheStatementThatAnErrorNamesFirst) {
  std::vector<int> lengths;
  Scripted target([&](const Case& program, const RunOptions&, Execution& execution) {
    lengths.push_back(statement_count(program));
    for (int at = 0; at < std::ssize(program.body); ++at) {
      if (program.body[at].op->name != "flip") continue;
      execution.compiled = raised("RuntimeError: oops");
      execution.failed_statement = at;
    }
  });
  reduced(
      make_case({"a: float32[4]"}, {"c = a + 1", "d = c.flip(0)", "e = d * 3", "h = e.neg()", "return h"}),
      target);
  EXPECT_EQ(lengths.at(1), 1);
}

TEST(Reducer, SearchesAgainIfAFastPathMisledIt) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    if (options.fast_paths || calls(program, "sum")) execution.compiled = raised("RuntimeError: oops");
  });
  const Reduction result = reduced(two_bugs(), target);
  EXPECT_TRUE(result.confirmed);
  EXPECT_THAT(lines_of(result.program), ElementsAre("x: float32[1]", "t = x.sum()"));
  EXPECT_EQ(std::ranges::count(target.runs, true, &RunOptions::fresh), 3);
}

TEST(Reducer, KeepsTheNotesAndRecordsOfACase) {
  Case program = make_case({"a: float32[5]"}, {"b = a * 2", "a.neg_()"});
  program.notes = R"({"source":"a thread"})";
  program.known["paddle"] = {.kinds = {"mutation"}};
  const Reduction result = reduced(program, *with_planted({"drop-inplace"}));
  EXPECT_THAT(lines_of(result.program), ElementsAre("x: float32[1]", "x.neg_()"));
  EXPECT_EQ(result.program.notes, program.notes);
  EXPECT_TRUE(result.program.known.contains("paddle"));
}

TEST(Reducer, FollowsANameThatIsAssignedTwice) {
  const Case program =
      make_case({"a: float32[3]"}, {"a = a * 2", "a = a + 1", "a.neg_()", "a = a * 3", "return a"});
  EXPECT_THAT(lines_of(reduced(program, *with_planted({"drop-inplace"})).program),
              ElementsAre("x: float32[1]", "x.neg_()", "return x"));
}

TEST(Reducer, StopsAtTheDeadlineWithWhatItHas) {
  const Reduction result = reduced(two_bugs(), *with_planted({"drop-inplace"}), {.limit = {Clock::now()}});
  EXPECT_FALSE(result.minimal);
  EXPECT_EQ(print_case(result.program), print_case(two_bugs()));
}

TEST(Reducer, SearchesAgainIfTheWorkerMisledIt) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    if (!options.fresh || calls(program, "sum")) execution.compiled = raised("RuntimeError: oops");
  });
  const Reduction result = reduced(two_bugs(), target);
  EXPECT_TRUE(result.confirmed);
  EXPECT_THAT(lines_of(result.program), ElementsAre("x: float32[1]", "t = x.sum()"));
}

TEST(Reducer, ReducesAReferenceMismatchWithoutCompiling) {
  Scripted target([](const Case& program, const RunOptions& options, Execution& execution) {
    EXPECT_TRUE(options.eager_only);
    if (calls(program, "transpose")) execution.eager = raised("RuntimeError: no kernel");
  });
  const Reduction result = reduced(two_bugs(), target, {.judge = {.run = {.eager_only = true}}});
  EXPECT_EQ(result.judgement.mismatch, ReferenceMismatch::EagerRaises);
  EXPECT_EQ(op_names(result.program), "transpose");
}

TEST(Origin, FormsOfOneBugReduceToAViewAndAWrite) {
  const auto target = with_planted({"stale-view"});
  for (const Lines& body : {Lines{"v = a.t()", "a.zero_()", "n = v.nonzero()", "return n"},
                            Lines{"v = a.diagonal()", "a[0] = 7", "s = v.sum()", "return s"}}) {
    const Reduction origin = reduced(make_case({"a: float32[2, 3]"}, body), *target, {.to_origin = true});
    const Analysis analysis(origin.program, Dialect::Torch);
    ASSERT_EQ(statement_count(origin.program), 2) << print_case(origin.program);
    EXPECT_EQ(analysis.action(0).role, Role::View);
    EXPECT_EQ(analysis.action(1).role, Role::Write);
  }
}

TEST(Origin, AnErrorIsFollowedBackToTheStatementWhoseResultIsBroken) {
  Scripted target([](const Case& program, const RunOptions& /*options*/, Execution& execution) {
    if (calls(program, "flip"))
      execution.compiled = raised(calls(program, "cumsum") ? "bad argument" : "no result");
  });
  const Reduction first =
      reduced(make_case({"a: float32[2, 3]"}, {"t = a.flip(0)", "r = t.cumsum(0)"}), target);
  ASSERT_TRUE(calls(first.program, "cumsum"));
  EXPECT_EQ(trace_to_origin(first, target, {}).difference.error, "no result");
}

// A planted bug: the compiled run corrupts every input and output if the result of a `mul` is unused.
Scripted corrupting_inputs() {
  return Scripted([](const Case& program, const RunOptions& /*options*/, Execution& execution) {
    const auto is_dead_product = [&](const Statement& statement) {
      return statement.op->name == "mul" && !uses_results(program, statement);
    };
    if (std::ranges::none_of(program.body, is_dead_product)) return;
    for (std::vector<Array>* tensors : {&execution.compiled.inputs, &execution.compiled.outputs}) {
      for (Array& tensor : *tensors) std::ranges::fill(tensor.data, Number::of_real(-77));
    }
  });
}

TEST(Origin, RemovesAWarmUpCallEvenIfItsArgumentWasTheWitness) {
  Scripted target = corrupting_inputs();
  const Case program =
      make_case({"a: float32[2]", "b: float32[2]"}, {"t = a * 2"}, {.args = {"a"}, .warmup = {{"b"}}});
  const Reduction first{.program = program,
                        .judgement = judge(program, target),
                        .difference = {.kind = Kind::Mutation, .tensor = Observed::input(1)}};
  const Reduction origin = trace_to_origin(first, target, {});
  EXPECT_TRUE(origin.program.warmup.empty());
  EXPECT_EQ(origin.difference.kind, Kind::Mutation);
}

TEST(Origin, AWrongReturnedInputIsTracedToItsMutation) {
  Scripted target = corrupting_inputs();
  const Reduction first = reduced(make_case({"a: float32[2]"}, {"t = a * 2", "return a"}), target);
  ASSERT_EQ(first.difference.kind, Kind::Value);
  const Reduction origin = trace_to_origin(first, target, {});
  EXPECT_EQ(origin.difference.kind, Kind::Mutation);
  EXPECT_TRUE(origin.program.returns.empty());
}

TEST(ErrorGist, LeavesOutWhatShrinkingChanges) {
  EXPECT_EQ(error_gist("ValueError: shape [2, 3] of 't7' can't hold 12 float32 values"),
            "valueerror shape of can hold values");
  EXPECT_EQ(error_gist("tensor _jst.1.c.0 is not in scope"), error_gist("tensor output_0 is not in scope"));
  EXPECT_EQ(error_gist("compiling abs_: no destination"), error_gist("compiling neg_: no destination"));
  EXPECT_EQ(error_gist("expected Float, got [4"), error_gist("Expected Long, got [1"));
}

class EveryPlantedFault : public testing::TestWithParam<FaultEntry> {};

TEST_P(EveryPlantedFault, ReducesToSixStatementsOfTheSameKind) {
  const auto target = with_planted({std::string(GetParam().name)});
  Generator generator({});
  Case program;
  Judgement judgement;
  for (std::uint64_t index = 0; index < 1'000'000 && judgement.verdict != Verdict::Diverge; ++index) {
    Choices choices(1, index);
    Generated generated = generator.generate(choices);
    program = std::move(generated.program);
    judgement = judge(program, std::move(generated.reference), *target);
  }
  ASSERT_EQ(judgement.verdict, Verdict::Diverge);
  const Reduction result = reduced(program, *target);
  SCOPED_TRACE(print_case(result.program));
  EXPECT_LE(statement_count(result.program), 6);
  EXPECT_THAT(result.judgement.kinds, Contains(judgement.kinds[0]));
  EXPECT_EQ(judge(parse_case(print_case(result.program), "case"), *target).kinds, result.judgement.kinds);
  EXPECT_EQ(judge(result.program, *with_planted({})).verdict, Verdict::Agree);
}

INSTANTIATE_TEST_SUITE_P(Reducer, EveryPlantedFault,
                         testing::ValuesIn(fault_table().begin(), fault_table().end()),
                         [](const testing::TestParamInfo<FaultEntry>& entry) {
                           std::string name(entry.param.name);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(Reducer, ShrinksATensorToTheSmallestSizeThatAVectorTailBugNeeds) {
  Scripted target([](const Case&, const RunOptions&, Execution& runs) {
    for (Array& output : runs.compiled.outputs) {
      if (output.rank() > 0 && output.shape.back() > 16 && output.shape.back() % 16 != 0)
        output.data.back() = Number::of_real(-77);
    }
  });
  const Case program = make_case({"x: float32[33, 65]"}, {"y = x * 2", "return y"});
  EXPECT_EQ(reduced(program, target).program.inputs.at(0).value.numel(), 17);
}

}  // namespace
}  // namespace conform
