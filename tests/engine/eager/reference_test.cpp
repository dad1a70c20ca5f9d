#include "engine/eager/reference.h"

#include <gmock/gmock.h>

#include "engine/program/parser.h"

namespace conform {
namespace {

using Lines = std::vector<std::string>;
using Status = Reference::Status;
using testing::ElementsAre;
using testing::HasSubstr;

Reference run(const Lines& body, Dialect dialect = Dialect::Torch, const EvalOptions& options = {}) {
  return evaluate(make_case({"i: int64[3] = [0, 1, 0]", "n: int8[2] = [100, 0]", "x: float32[2, 2]"}, body),
                  dialect, options);
}

std::vector<double> values(const Array& array) {
  std::vector<double> reals(array.numel());
  for (std::int64_t i = 0; i < array.numel(); ++i) reals[i] = array.real(i);
  return reals;
}

TEST(Reference, AWriteIsVisibleThroughEveryView) {
  const Observation seen =
      run({"t = x.t()", "r = t[1]", "c = x.clone()", "r.mul_(10)", "return t, c"}).observation;
  EXPECT_THAT(values(seen.inputs[2]), ElementsAre(1, 20, 3, 40));
  EXPECT_THAT(values(seen.outputs[0]), ElementsAre(1, 3, 20, 40));
  EXPECT_THAT(values(seen.outputs[1]), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(seen.aliases, ElementsAre(std::pair(Observed::input(2), Observed::output(0))));
}

TEST(Reference, AnOutOfRangeClampBoundIsModelledOnlyIfItHasNoEffect) {
  const Reference wide = run({"y = n.clamp(-300, 258)", "return y"});
  ASSERT_EQ(wide.status, Status::Defined);
  EXPECT_THAT(values(wide.observation.outputs[0]), ElementsAre(100, 0));
  EXPECT_EQ(run({"y = n.clamp(min=258)", "return y"}).status, Status::Unsupported);
}

TEST(Reference, GcdOfTheLowestIntegerIsUndefined) {
  EXPECT_EQ(run({"m = full_like(n, -127)", "y = n.gcd(m)", "return y"}).status, Status::Defined);
  EXPECT_EQ(run({"m = full_like(n, -128)", "k = n + 2", "y = m.gcd(k)", "return y"}).status,
            Status::Undefined);
}

TEST(Reference, AMetadataWriteChangesTheObjectButNotItsViews) {
  const Observation seen =
      run({"same = x.contiguous()", "view = x.detach()", "x.unsqueeze_(0)", "return same, view"}).observation;
  EXPECT_EQ(seen.outputs[0].shape, (Dims{1, 2, 2}));
  EXPECT_EQ(seen.outputs[1].shape, (Dims{2, 2}));
}

TEST(Reference, TheDialectsDifferInWhatWritesAndWhatCopies) {
  const Lines augmented = {"x += 1"};
  EXPECT_THAT(values(run(augmented).observation.inputs[2]), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(values(run(augmented, Dialect::Paddle).observation.inputs[2]), ElementsAre(1, 2, 3, 4));
  const Lines expanded = {"e = x.expand(3, 2, 2)", "return e"};
  EXPECT_EQ(run(expanded).observation.aliases.size(), 1);
  EXPECT_EQ(run(expanded, Dialect::Paddle).observation.aliases.size(), 0);
  EXPECT_EQ(run({"x.gt_(2)"}).observation.inputs[2].dtype, DType::Float32);
  EXPECT_EQ(run({"x.gt_(2)"}, Dialect::Paddle).observation.inputs[2].dtype, DType::Bool);
}

TEST(Reference, WritesOfWarmUpCallsPersist) {
  const Case program =
      make_case({"x: float32[3]"}, {"v.add_(1)"}, {.setup = {"v = x[1:]"}, .args = {"v"}, .warmup = {{"x"}}});
  EXPECT_THAT(values(evaluate(program, Dialect::Torch).observation.inputs[0]), ElementsAre(2, 4, 5));
}

TEST(Reference, NamesEachRuleOfUndefinedPrograms) {
  const std::vector<std::pair<Lines, std::string>> programs = {
      {{"v = x.as_strided([2, 2], [1, 1])", "v.add_(1)"}, "self-overlapping"},
      {{"r = x[0]", "c = x[:, 0]", "c.add_(r)"}, "partly overlaps"},
      {{"x[i] = 5"}, "repeated indices"},
      {{"y = x * 100", "z = y.to(int8)"}, "cast out of range"},
      {{"y = n + n"}, "signed overflow"},
      {{"y = n // n"}, "division by zero"},
      {{"y = empty_like(x)", "return y"}, "uninitialized"},
      {{"r = x[0]", "v = r.as_strided([3], [1])"}, "outside its operand"},
      {{"y = x + 1", "v = y.as_strided([3], [1])"}, "intermediate"},
      {{"b = n.view(bool)", "return b"}, "bool byte"},
      {{"b = n == n", "v = b.view(uint8)", "v.add_(1)", "return v"}, "bool byte"},
      {{"k = i.argmin()", "return k"}, "ties"},
      {{"y = x.sin()", "k = y.nonzero()"}, "rounding"},
  };
  for (const auto& [body, rule] : programs) {
    const Reference reference = run(body);
    EXPECT_EQ(reference.status, Status::Undefined) << rule;
    EXPECT_THAT(reference.rule, HasSubstr(rule));
  }
}

TEST(Reference, SaysWhichPreconditionIsBrokenAndWhere) {
  const std::vector<std::pair<Lines, Precondition>> programs = {
      {{"i.add_(0.5)"}, Precondition::DType},
      {{"y = x + i"}, Precondition::Shape},
      {{"y = x[2]"}, Precondition::Index},
      {{"a = i[1:]", "b = i[:2]", "a.add_(b)"}, Precondition::Aliasing},
  };
  for (const auto& [body, broken] : programs) {
    const Reference reference = run(body);
    EXPECT_EQ(reference.status, Status::Illegal) << body.back();
    EXPECT_EQ(reference.broken, broken) << body.back();
    EXPECT_THAT(reference.observation.error, HasSubstr("program line " + std::to_string(body.size())));
  }
}

TEST(Reference, KnowsWhichResultsAreExact) {
  const std::vector<std::pair<Lines, Reliability>> programs = {
      {{"y = x @ x"}, Reliability::Exact},
      {{"y = x / 4"}, Reliability::Exact},
      {{"y = x / 3"}, Reliability::Rounded},
      {{"y = x * 0.1"}, Reliability::Rounded},
      {{"y = x.sqrt()"}, Reliability::Rounded},
      {{"r = x.sqrt()", "y = r > 1"}, Reliability::Unreliable},
      {{"z = x * 0", "y = 1 / z"}, Reliability::Unreliable},
  };
  for (auto [body, reliability] : programs) {
    body.emplace_back("return y");
    EXPECT_EQ(run(body).observation.outputs.at(0).reliability, reliability) << body[0];
  }
}

TEST(Reference, AnIndexedWriteInitializesWhatItTouches) {
  EXPECT_THAT(values(run({"y = empty(2)", "y[[1, 0]] = 5", "return y"}).observation.outputs.at(0)),
              ElementsAre(5, 5));
  EXPECT_EQ(run({"y = empty(2)", "y[[1]] = 5", "return y"}).status, Status::Undefined);
}

TEST(Reference, WhereTakesTwoScalars) {
  EXPECT_THAT(values(run({"m = x > 2", "y = where(m, 1.5, 0)", "return y"}).observation.outputs.at(0)),
              ElementsAre(0, 0, 1.5, 1.5));
}

TEST(Reference, RefusesWhatWouldExhaustMemory) {
  for (const std::string line :
       {"y = zeros(100000, 100000)", "y = x.expand(1000000000000, 2, 2)", "y = x.repeat(5000, 5000)",
        "y = arange(100000000)", "y = pad(x, [100000000, 0])", "y = eye(100000)"}) {
    EXPECT_EQ(run({line}).status, Status::TooLarge) << line;
  }
}

TEST(Trace, FindsTheWritesThatAReadSees) {
  const Trace trace =
      run({"r = x[0]", "x[0, 0] = 7", "x[1] = 8", "s = r.sum()", "return s"}, Dialect::Torch, {.trace = true})
          .trace;
  ASSERT_EQ(trace.steps.size(), 4);
  EXPECT_TRUE(trace.steps[0].reads.empty());
  EXPECT_THAT(writers(trace, trace.steps[3].reads.at(0), 3), ElementsAre(1));
  EXPECT_THAT(writers(trace, trace.observed.at(Observed::input(2)), 4), ElementsAre(1, 2));
}

}  // namespace
}  // namespace conform
