#include <gmock/gmock.h>

#include "engine/support/json_members.h"
#include "oracle/verdict/verdict.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

// Judges the case on a fake runtime with one rule, whose run `change` alters.
Verdict verdict_under(const std::string& rule, const Case& program,
                      const std::function<void(Observation&)>& change) {
  Json keys = parse_json(rule);
  keys.update({{"name", "why"}, {"source", "its manual"}});
  TargetInfo info{.name = "builtin"};
  info.rules.add({{"unpromised", Json::array({keys})}});
  Scripted target([&](const Case&, const RunOptions&, Execution& execution) { change(execution.compiled); },
                  info);
  return judge(program, target, {.strides = true}).verdict;
}

std::function<void(Observation&)> first_element(double value) {
  return [value](Observation& run) { run.outputs[0].data[0] = Number::of_real(value); };
}

TEST(Promises, AToleranceExcusesOnlyErrorsWithinItAndOfItsDType) {
  const std::string rule = R"({"when": "values-are-close", "tolerances": {"float32": {"relative": 0.001}}})";
  const Case single = make_case({"x: float32[2]"}, {"y = x * 2", "return y"});
  EXPECT_EQ(verdict_under(rule, single, first_element(2.001)), Verdict::Agree);
  EXPECT_EQ(verdict_under(rule, single, first_element(2.01)), Verdict::Diverge);
  EXPECT_EQ(
      verdict_under(rule, make_case({"x: float64[2]"}, {"y = x * 2", "return y"}), first_element(2.001)),
      Verdict::Diverge);
}

TEST(Promises, ANarrowedDTypeExcusesOnlyProgramsWhoseValuesItCannotHold) {
  const std::string rule = R"({"when": "dtype-is-replaced", "dtypes": {"int64": "int32"}})";
  const Case small = make_case({"x: int64[2]"}, {"y = x * 2", "return y"});
  const Case large = make_case({"x: int64[2]"}, {"t = x * 4000000000", "y = t // 4000000000", "return y"});
  const auto wrong = [](Observation& run) { run.outputs[0].data[0] = Number::of_integer(7); };
  EXPECT_EQ(verdict_under(rule, small, [](Observation& run) { run.outputs[0].dtype = DType::Int32; }),
            Verdict::Agree);
  EXPECT_EQ(verdict_under(rule, small, [](Observation& run) { run.outputs[0].dtype = DType::Int16; }),
            Verdict::Diverge);
  EXPECT_EQ(verdict_under(rule, small, wrong), Verdict::Diverge);
  EXPECT_EQ(verdict_under(rule, large, wrong), Verdict::Refused);
  const Case large_constant = make_case({"x: int64[2]"}, {"y = x.clamp(max=4294967294)", "return y"});
  EXPECT_EQ(verdict_under(rule, large_constant, wrong), Verdict::Refused);
  EXPECT_EQ(verdict_under(rule, large, [](Observation& run) { run.outputs[0].dtype = DType::Int16; }),
            Verdict::Diverge);
}

TEST(Promises, ANarrowedFloatIsComparedAtTheNarrowerPrecision) {
  const std::string rule = R"({"when": "dtype-is-replaced", "dtypes": {"float64": "float32"}})";
  const Case program = make_case({"x: float64[1] = [0.1]"}, {"y = x * 2", "return y"});
  EXPECT_EQ(verdict_under(rule, program, first_element(0.2F)), Verdict::Agree);
  EXPECT_EQ(verdict_under(R"({"when": "strides-differ"})", program, first_element(0.2F)), Verdict::Diverge);
}

TEST(Promises, EachSituationExcusesOnlyItself) {
  const Case plain = make_case({"x: float32[2]"}, {"y = x * 2", "return y"});
  const Case viewing =
      make_case({"x: float32[4]"}, {"y = v * 2", "return y"}, {.setup = {"v = x[::2]"}, .args = {"v"}});
  const Case illegal = make_case({"x: float32[2]"}, {"y = x.reshape([3])", "return y"});
  const auto restride = [](Observation& run) { run.output_strides[0] = {2}; };
  const auto accept = [](Observation& run) { run = {.end = Observation::End::Returned}; };
  const std::string views = R"({"when": "arguments-are-views"})";
  const std::string raising = R"({"when": "eager-raises"})";
  EXPECT_EQ(verdict_under(R"({"when": "strides-differ"})", plain, restride), Verdict::Agree);
  EXPECT_EQ(verdict_under(views, plain, restride), Verdict::Diverge);
  EXPECT_EQ(verdict_under(views, viewing, first_element(9)), Verdict::Refused);
  EXPECT_EQ(verdict_under(views, illegal, accept), Verdict::Diverge);
  EXPECT_EQ(verdict_under(raising, illegal, accept), Verdict::Refused);
  EXPECT_EQ(verdict_under(raising, plain, [](Observation& run) { run = raised("no"); }), Verdict::Diverge);
}

}  // namespace
}  // namespace conform
