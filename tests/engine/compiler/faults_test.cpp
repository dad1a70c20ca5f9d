#include "engine/compiler/faults.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "oracle/verdict/verdict.h"
#include "tests/engine/compiler/support.h"

namespace conform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The smallest program that triggers a planted fault, and the wrong result that the faulty compiler computes.
struct Witness {
  std::string fault;
  std::vector<std::string> inputs;
  std::vector<std::string> body;
  Kind kind;
  std::vector<double> wrong;  // The values of the first tensor that differs, if its values are wrong.
  std::string pass;           // The pass that holds the fault, if any.
  CaseParts parts;
};

const std::vector<Witness>& witnesses() {
  static const std::vector<Witness> all = {
      {"drop-inplace", {"x: float32[2]"}, {"x.neg_()"}, Kind::Mutation, {1, 2}},
      {"stale-view", {"x: float32[2]"}, {"v = x[1:]", "x.neg_()", "r = v * 2", "return r"}, Kind::Value, {4}},
      {"accept-illegal", {"x: int64[2]"}, {"x.add_(0.5)"}, Kind::Legality},
      {"strided-write", {"x: float32[2, 2]"}, {"v = x.t()", "v.neg_()"}, Kind::Mutation, {-1, -3, -2, -4}},
      {"gapped-write",
       {"x: float32[5]"},
       {"w = x.unfold(0, 2, 3)", "w.neg_()"},
       Kind::Mutation,
       {-1, -2, 0, -4, -5}},
      {"lost-offset",
       {"a: float32[3]"},
       {"a.neg_()", "r = b[0]", "return r"},
       Kind::Value,
       {-1},
       "",
       {.setup = {"b = a[2:]"}, .args = {"a", "b"}}},
      {"split-identity",
       {"x: float32[2]"},
       {"c = x.contiguous()", "c.unsqueeze_(0)"},
       Kind::Mutation,
       {1, 2}},
      {"expanded-result",
       {"i: int64[1] = [1]", "x: float32[1, 2]"},
       {"e = x.expand(2, 2)", "r = e.index_fill(0, i, 9)", "return r"},
       Kind::Value,
       {9, 9, 9, 9}},
      {"reused-graph",
       {"p: float32[2]", "q: float32[2]", "x: float32[3]"},
       {"a.neg_()", "r = b * 10", "return r"},
       Kind::Value,
       {20, 30},
       "",
       {.setup = {"a = x[:2]", "b = x[1:]"}, .args = {"a", "b"}, .warmup = {{"p", "q"}}}},
      {"noop-alias", {"x: float32[2]"}, {"r = x * 1", "return r"}, Kind::Alias, {}, "remove-noops"},
      {"late-copy",
       {"a: float32[2] = [0, 0]", "b: float32[2]"},
       {"a.copy_(b)", "b.neg_()"},
       Kind::Mutation,
       {-1, -2},
       "remove-noops"},
      {"cse-across-write",
       {"x: float32[2]"},
       {"a = x.sum()", "x.neg_()", "b = x.sum()", "return b"},
       Kind::Value,
       {3},
       "merge-common"},
      {"dead-view-write",
       {"x: float32[2]"},
       {"t = x * 2", "v = t[1:]", "v.neg_()", "return t"},
       Kind::Value,
       {2, 4},
       "remove-dead-code"},
      {"clobbered-result",
       {"x: float32[2]"},
       {"r = x * 2", "x.fill_(7)", "return r"},
       Kind::Value,
       {7, 7},
       "reinplace"},
      {"copy-back-alias",
       {"x: float32[2]"},
       {"r = x * 2", "x.copy_(r)", "return r"},
       Kind::Alias,
       {},
       "reinplace"},
      {"overlapping-read",
       {"x: float32[2, 2]"},
       {"t = x.t()", "m = t * 2", "x.copy_(m)"},
       Kind::Mutation,
       {2, 6, 12, 8},
       "reinplace"},
      {"sunk-read",
       {"x: float32[2]"},
       {"t = x * 2", "x.neg_()", "r = t + 1", "return r"},
       Kind::Value,
       {-1, -3},
       "fuse-pointwise"},
      {"dtype-view-read",
       {"x: int32[2]"},
       {"v = x.view(int16)", "t = v * 2", "x[0] = 5", "r = t + 1", "return r"},
       Kind::Value,
       {11, 1, 5, 1},
       "reinplace"},
      {"early-reuse",
       {"x: float32[2]"},
       {"t = x * 2", "v = t[1:]", "r = x * 3", "return v, r"},
       Kind::Value,
       {6},
       "reuse-buffers"},
      {"merged-results",
       {"x: float32[2]"},
       {"a = x * 2", "b = x * 2", "return a, b"},
       Kind::Alias,
       {},
       "merge-common"},
  };
  return all;
}

class PlantedFault : public testing::TestWithParam<FaultEntry> {
 protected:
  void SetUp() override {
    const auto found = std::ranges::find(witnesses(), GetParam().name, &Witness::fault);
    ASSERT_NE(found, witnesses().end()) << "every fault needs a witness";
    witness_ = *found;
    program_ = make_case(witness_.inputs, witness_.body, witness_.parts);
  }

  Witness witness_;
  Case program_;
};

TEST_P(PlantedFault, IsOffByDefault) { EXPECT_EQ(judge_verified(program_).verdict, Verdict::Agree); }

TEST_P(PlantedFault, GivesItsWrongResult) {
  const Judgement judgement = judge(program_, *make_builtin({.faults = {witness_.fault}}));
  ASSERT_EQ(judgement.verdict, Verdict::Diverge);
  ASSERT_EQ(to_string(judgement.kinds.front()), to_string(witness_.kind));
  if (witness_.wrong.empty()) return;
  const auto difference = std::ranges::find(judgement.differences, witness_.kind, &Difference::kind);
  EXPECT_EQ(values_of(judgement.execution.compiled.at(difference->tensor.value())), witness_.wrong);
}

TEST_P(PlantedFault, DisablingPassesCuresItOnlyIfItIsInAPass) {
  CompilerOptions options{.faults = {witness_.fault}};
  for (const Pass& pass : pass_table()) {
    if (witness_.pass.empty() || pass.name == witness_.pass) options.disabled_passes.emplace_back(pass.name);
  }
  EXPECT_EQ(judge(program_, *make_builtin(options)).verdict,
            witness_.pass.empty() ? Verdict::Diverge : Verdict::Agree);
}

INSTANTIATE_TEST_SUITE_P(Each, PlantedFault, testing::ValuesIn(fault_table().begin(), fault_table().end()),
                         [](const testing::TestParamInfo<FaultEntry>& entry) {
                           std::string name(entry.param.name);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(FaultTable, FollowsTheEnumAndNamesAPublicReport) {
  int position = 0;
  for (const FaultEntry& entry : fault_table()) {
    EXPECT_EQ(static_cast<int>(entry.fault), position++);
    EXPECT_THAT(std::string(entry.report_url),
                testing::MatchesRegex("https://github.com/.*/(issues|pull)/[0-9]+"));
  }
}

TEST(FaultTable, AnUnknownNameIsRefusedWithTheList) {
  EXPECT_THAT([] { make_builtin({.faults = {"drop_inplace"}}); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr(
                  "unknown fault 'drop_inplace'; the planted faults are drop-inplace, stale-view")));
}

// Simulates Paddle's three reported bugs. The next three tests expect the compiled results from those
// reports.
Judgement judge_on_simulated_paddle(const Case& program) {
  return judge(program, *make_builtin({.dialect = Dialect::Paddle,
                                       .faults = {"drop-inplace", "stale-view", "accept-illegal"}}));
}

TEST(SimulatedPaddle, PredictsTheDroppedUpdate) {
  const Judgement judgement = judge_on_simulated_paddle(make_case(
      {"a: float32[2]", "b: float32[2, 4] = [0, 0, 0, 0, 0, 0, 0, 0]", "i: int64[2, 2] = [1, 3, 2, 0]",
       "s: float32[2, 2] = [0.5, 1.25, -3, 4]", "ten: float32[2] = [10, 10]"},
      {"a.add_(ten)", "b.scatter_add_(1, i, s)", "total = b.sum()", "return a, total"}));
  const auto& [eager, compiled] = std::tie(judgement.execution.eager, judgement.execution.compiled);
  ASSERT_TRUE(eager.returned() && compiled.returned()) << eager.error << compiled.error;
  EXPECT_THAT(values_of(eager.outputs[0]), ElementsAre(11, 12));
  EXPECT_THAT(values_of(eager.outputs[1]), ElementsAre(2.75));
  EXPECT_THAT(values_of(compiled.outputs[0]), ElementsAre(1, 2));
  EXPECT_THAT(values_of(compiled.outputs[1]), ElementsAre(0));
}

TEST(SimulatedPaddle, PredictsTheStaleView) {
  const Judgement judgement = judge_on_simulated_paddle(
      make_case({"m: bool[2, 2] = [true, true, false, true]", "off: bool[2] = [false, false]",
                 "row: float32[2] = [99, 99]", "x: float32[2, 2] = [0, 1, 2, 3]"},
                {"xt = x.transpose(0, 1)", "mt = m.transpose(0, 1)", "x[0, :] = row", "m[0, :] = off",
                 "hits = mt.nonzero()", "total = xt.sum()", "return hits, total"}));
  const auto& [eager, compiled] = std::tie(judgement.execution.eager, judgement.execution.compiled);
  ASSERT_TRUE(eager.returned() && compiled.returned()) << eager.error << compiled.error;
  EXPECT_EQ(to_string(eager.outputs[0].shape), "[1, 2]");
  EXPECT_THAT(values_of(eager.outputs[1]), ElementsAre(203));
  EXPECT_EQ(to_string(compiled.outputs[0].shape), "[3, 2]");
  EXPECT_THAT(values_of(compiled.outputs[1]), ElementsAre(6));
}

TEST(SimulatedPaddle, PredictsTheAcceptedRetype) {
  const Judgement judgement =
      judge_on_simulated_paddle(make_case({"z: float32[2]"}, {"same = z.eq_(z)", "return z, same"}));
  EXPECT_EQ(judgement.side, Side::Eager);
  const Observation& compiled = judgement.execution.compiled;
  ASSERT_TRUE(compiled.returned()) << compiled.error;
  EXPECT_THAT(values_of(compiled.outputs[0]), ElementsAre(1, 2));
  EXPECT_EQ(compiled.outputs[1].dtype, DType::Bool);
}

// Returns what the simulated to_static leaves in the input x, which starts as [1, 2]. The expected values in
// the remaining tests were measured on Paddle 3.3.1.
std::vector<double> x_after(const std::vector<std::string>& body, const CaseParts& parts = {},
                            bool dynamic = false) {
  Case program = make_case({"x: float32[2]"}, body, parts);
  program.dynamic = dynamic;
  const Observation compiled = judge_on_simulated_paddle(program).execution.compiled;
  return compiled.returned() ? values_of(compiled.inputs[0]) : std::vector<double>();
}

TEST(SimulatedPaddle, DropsAWriteToOutButKeepsSubscriptAssignment) {
  EXPECT_THAT(x_after({"div(x, 2, out=x)"}), ElementsAre(1, 2));
  EXPECT_THAT(x_after({"x[0] = 9"}), ElementsAre(9, 2));
}

TEST(SimulatedPaddle, CopiesViewsThatNeedAnOpAndStridedArguments) {
  EXPECT_THAT(x_after({"v = x.reshape([2])", "v[0] = 9"}), ElementsAre(1, 2));
  EXPECT_THAT(x_after({"v = x[:]", "v[0] = 9"}), ElementsAre(9, 2));
  EXPECT_THAT(x_after({"v = x.detach()", "v[0] = 9"}), ElementsAre(9, 2));
  EXPECT_THAT(x_after({"s[0] = 9"}, {.setup = {"s = x[::-1]"}, .args = {"s"}}), ElementsAre(1, 2));
}

TEST(SimulatedPaddle, CopiesASliceWithBoundsIfSizesAreUnknown) {
  EXPECT_THAT(x_after({"v = x[:2]", "v[0] = 9"}), ElementsAre(9, 2));
  EXPECT_THAT(x_after({"v = x[:2]", "v[0] = 9"}, {}, true), ElementsAre(1, 2));
  EXPECT_THAT(x_after({"v = x[:]", "v[0] = 9"}, {}, true), ElementsAre(9, 2));
}

TEST(SimulatedPaddle, OverwritesAnInputMistakenForADeadTemporary) {
  EXPECT_THAT(x_after({"x[0] = 9", "y = x * 2", "return y"}), ElementsAre(18, 4));
  EXPECT_THAT(x_after({"x[0] = 9", "y = x * 2", "return y, x"}), ElementsAre(9, 2));
  EXPECT_THAT(x_after({"v = x.detach()", "y = v * 2", "return y"}), ElementsAre(2, 4));
}

TEST(SimulatedPaddle, RaisesIfThereIsNoUsableOutOfPlaceForm) {
  for (const char* line : {"x.resize_([1, 2])", "neg_(input=x)"}) {
    EXPECT_EQ(judge_on_simulated_paddle(make_case({"x: float32[2]"}, {line})).side, Side::Static) << line;
  }
}

}  // namespace
}  // namespace conform
