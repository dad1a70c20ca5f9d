#include <gmock/gmock.h>

#include <algorithm>

#include "engine/compiler/graph_printer.h"
#include "tests/engine/compiler/support.h"

namespace conform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

using Lines = std::vector<std::string>;

// Returns the printed graph after `stage`. Also checks that every stage's graph is valid and that the result
// matches eager mode.
std::string graph_after(std::string_view stage, const Lines& inputs, const Lines& body,
                        const CaseParts& parts = {}) {
  const Case program = make_case(inputs, body, parts);
  std::string text;
  const auto target = make_builtin({.inspect = [&](std::string_view done, const Graph& graph) {
    require_valid(done, graph);
    if (done == stage) text = print_graph(graph, program);
  }});
  EXPECT_EQ(judge(program, *target).verdict, Verdict::Agree);
  return text;
}

int count_of(std::string_view word, const std::string& text) {
  int count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Functionalize, AWriteThroughAViewMakesANewValueOfTheBaseAndWritesItBack) {
  EXPECT_EQ(
      graph_after("functionalize", {"x: float32[2, 2]"}, {"v = x[1]", "t = x.t()", "v.neg_()", "return t"}),
      "%0@0 = input of 16 bytes\n"
      "%1@1 float32[2] offset 2 over %0@0 = loop\n"
      "    v.neg_()  # v is %0@0 float32[2] offset 2\n"
      "%2@0 = write back %1@1\n"
      "leave x as %2@0 float32[2, 2]\n"
      "return t as %2@0 float32[2, 2] strides [1, 2]\n");
}

TEST(Functionalize, AliasedArgumentsShareOneInput) {
  const std::string graph =
      graph_after("functionalize", {"x: float32[3]"}, {"a.neg_()", "r = b * 2", "return r"},
                  {.setup = {"a = x[:2]", "b = x[1:]"}, .args = {"a", "b"}});
  EXPECT_EQ(count_of("= input", graph), 1);
  EXPECT_THAT(graph, HasSubstr("b is %1@1 float32[2] offset 1"));
}

TEST(Functionalize, RejectsADTypeErrorAtCompileTime) {
  const Judgement judgement = judge_verified(make_case({"x: int64[2]"}, {"x.add_(0.5)"}));
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
  EXPECT_THAT(judgement.execution.compiled.error, HasSubstr("compiling add_: cannot write float32"));
}

TEST(Functionalize, LeavesAnIndexCheckToRunTime) {
  const Judgement judgement = judge_verified(make_case({"i: int64[1] = [5]", "x: float32[2]"}, {"r = x[i]"}));
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
  EXPECT_THAT(judgement.execution.compiled.error, HasSubstr("running getitem"));
}

TEST(Runtime, ADataDependentShapeIsRecomputedForEachCall) {
  const Judgement judgement =
      judge_verified(make_case({"x: float32[3] = [1, 2, 3]"}, {"x.sub_(1)", "r = x.nonzero()", "return r"},
                               {.args = {"x"}, .warmup = {{"x"}, {"x"}, {"x"}}}));
  EXPECT_EQ(judgement.verdict, Verdict::Agree);
  EXPECT_THAT(values_of(judgement.execution.compiled.outputs.at(0)), ElementsAre(0, 1, 2));
}

TEST(Runtime, CompilesAgainOnlyForAnotherSignature) {
  int compiles = 0;
  const auto target = make_builtin({.inspect = [&](std::string_view stage, const Graph&) {
    compiles += stage == "functionalize" ? 1 : 0;
  }});
  const Case program = make_case({"a: float32[2]", "b: float32[2]"}, {"a.add_(b)"},
                                 {.args = {"a", "b"}, .warmup = {{"b", "a"}, {"a", "a"}}});
  EXPECT_EQ(judge(program, *target).verdict, Verdict::Agree);
  EXPECT_EQ(compiles, 2);
}

TEST(RemoveNoops, RemovesCopiesAndNeutralArithmetic) {
  const std::string graph =
      graph_after("remove-noops", {"x: float32[2]"},
                  {"a = x.clone()", "b = a * 1", "c = b + 0", "r = c.sum()", "return r"});
  EXPECT_EQ(count_of("# ", graph), 1);
  EXPECT_THAT(graph, HasSubstr("c is %0@0"));
}

TEST(RemoveNoops, KeepsANoOpWhoseResultIsReturned) {
  EXPECT_THAT(graph_after("remove-noops", {"x: float32[2]"}, {"r = x * 1", "return r"}),
              HasSubstr("r = x * 1"));
}

TEST(RemoveNoops, KeepsArithmeticThatChangesTheDType) {
  EXPECT_THAT(graph_after("remove-noops", {"x: int32[2]"}, {"t = x * 1.0", "r = t.sum()", "return r"}),
              HasSubstr("t = x * 1.0"));
}

TEST(MergeCommon, MergesEqualExpressionsButNotAcrossAWrite) {
  const std::string graph = graph_after(
      "merge-common", {"x: float32[2]"},
      {"a = x.sum()", "b = x.sum()", "x.neg_()", "c = x.sum()", "r = stack([a, b, c])", "return r"});
  EXPECT_EQ(count_of("x.sum()", graph), 2);
}

TEST(MergeCommon, DoesNotMergeTwoReturnedValues) {
  EXPECT_EQ(count_of("x * 2", graph_after("merge-common", {"x: float32[2]"},
                                          {"a = x * 2", "b = x * 2", "return a, b"})),
            2);
}

TEST(RemoveDeadCode, RemovesUnusedResultsAndOverwrittenWrites) {
  const std::string graph = graph_after("remove-dead-code", {"x: float32[2]"},
                                        {"a = x * 2", "b = a + 1", "x.neg_()", "x.fill_(3)"});
  EXPECT_EQ(count_of("= loop", graph), 1);
  EXPECT_THAT(graph, HasSubstr("x.fill_(3)"));
}

TEST(FusePointwise, JoinsAChainIntoOneLoop) {
  const std::string graph =
      graph_after("fuse-pointwise", {"x: float32[2]"}, {"a = x * 2", "b = a + 1", "r = -b", "return r"});
  EXPECT_EQ(count_of("= loop", graph), 1);
  EXPECT_THAT(graph, HasSubstr("b is stage 2"));
}

TEST(FusePointwise, DoesNotFuseAResultThatIsReadInAnotherOrder) {
  EXPECT_EQ(count_of("= loop", graph_after("fuse-pointwise", {"x: float32[2, 2]"},
                                           {"a = x * 2", "t = a.t()", "r = t + x", "return r"})),
            2);
}

TEST(FusePointwise, ALoopOfSeveralTilesWithARemainderAgrees) {
  EXPECT_EQ(count_of("= loop", graph_after("fuse-pointwise", {"x: float32[67, 53]", "y: float32[53]"},
                                           {"a = x - y", "b = a * 2", "x.add_(b)"})),
            1);
}

TEST(Reinplace, ComputesAWriteInItsInputsBuffer) {
  EXPECT_THAT(graph_after("reinplace", {"x: float32[2]"}, {"x.neg_()"}), HasSubstr("%1@0 float32[2] = loop"));
}

TEST(Reinplace, DoesNotOverwriteAnInputThatIsNotWrittenBack) {
  EXPECT_THAT(graph_after("reinplace", {"x: float32[2]"}, {"r = -x", "return r"}),
              HasSubstr("%1@1 float32[2] = loop"));
}

TEST(ReuseBuffers, GivesADeadBufferToALaterValueOfItsSize) {
  EXPECT_THAT(graph_after("reuse-buffers", {"x: float32[4]"},
                          {"a = x.flip(0)", "s = a.sum()", "r = x * s", "return r"}),
              HasSubstr("return r as %3@1"));
}

TEST(Compiler, ShowsEveryStageButTheDisabledOnes) {
  Lines stages;
  const auto target =
      make_builtin({.disabled_passes = {"merge-common", "reinplace"},
                    .inspect = [&](std::string_view stage, const Graph&) { stages.emplace_back(stage); }});
  judge(make_case({"x: float32[2]"}, {"x.neg_()"}), *target);
  EXPECT_THAT(stages, ElementsAre("functionalize", "remove-noops", "remove-dead-code", "fuse-pointwise",
                                  "reuse-buffers"));
}

TEST(Compiler, AnUnknownPassIsRefusedWithTheList) {
  EXPECT_THAT([] { make_builtin({.disabled_passes = {"cse"}}); },
              testing::ThrowsMessage<std::invalid_argument>(
                  HasSubstr("unknown pass 'cse'; the passes are remove-noops, merge-common")));
}

// The verifier's complaint about the final graph when the fault is planted, if any.
std::optional<std::string> violation_with(const std::string& fault, const Lines& inputs, const Lines& body) {
  std::optional<std::string> violation;
  judge(make_case(inputs, body),
        *make_builtin({.faults = {fault}, .inspect = [&](std::string_view, const Graph& graph) {
                         violation = verify_graph(graph);
                       }}));
  return violation;
}

TEST(GraphVerifier, SeesABufferOverwrittenTooEarly) {
  EXPECT_THAT(
      violation_with("sunk-read", {"x: float32[2]"}, {"t = x * 2", "x.neg_()", "r = t + 1", "return r"}),
      Optional(HasSubstr("needs %0, but buffer 0 holds %2")));
}

TEST(GraphVerifier, SeesALoopThatRacesWithItself) {
  EXPECT_THAT(
      violation_with("overlapping-read", {"x: float32[2, 2]"}, {"t = x.t()", "m = t * 2", "x.copy_(m)"}),
      Optional(HasSubstr("that it has yet to read")));
}

TEST(GraphVerifier, SeesBytesLeftUndefined) {
  EXPECT_THAT(violation_with("expanded-result", {"i: int64[1] = [1]", "x: float32[1, 2]"},
                             {"e = x.expand(2, 2)", "r = e.index_fill(0, i, 9)", "return r"}),
              Optional(HasSubstr("undefined")));
}

}  // namespace
}  // namespace conform
