#include "engine/tensor/data_rule.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "engine/program/case_file.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string file_with_rule(std::string_view dtype, std::string_view shape, std::string_view rule) {
  return fmt::format(R"({{"format": 2, "inputs": {{"x": {{"dtype": "{}", "shape": {}, "data": {}}}}}, )"
                     R"("threads": 3, "program": ["return x"]}})",
                     dtype, shape, rule);
}

std::vector<double> elements_by_rule(std::string_view dtype, std::string_view shape, std::string_view rule) {
  const Array array = parse_case(file_with_rule(dtype, shape, rule), "case").inputs[0].value;
  std::vector<double> elements(array.data.size());
  for (std::int64_t i = 0; i < array.numel(); ++i) elements[i] = array.real(i);
  return elements;
}

std::string error_of_file(const std::string& text) {
  try {
    parse_case(text, "case");
    return "accepted";
  } catch (const CaseError& error) {
    return error.what();
  }
}

TEST(DataRules, GiveTheElementsThatTheManualDefines) {
  // The C++ standard gives 4123659995 as the 10000th output for this seed.
  EXPECT_EQ(
      elements_by_rule("int64", "[100, 100]", R"({"rule": "random", "low": -7, "high": 99992, "seed": 5489})")
          .back(),
      59995 - 7);
  EXPECT_THAT(
      elements_by_rule("float16", "[2, 3]",
                       R"({"rule": "cycle", "low": -2, "high": 2, "seed": 1, "stride": 2, "scale": 0.5})"),
      ElementsAre(-0.5, 0.5, -1, 0, 1, -0.5));
}

TEST(DataRules, AShuffledCycleRepeatsNothing) {
  for (const std::int64_t count : {1, 2, 8, 1024, 9000}) {
    std::set<std::int64_t> seen;
    for (const Number number : array_by_rule(DType::Int64, {count}, shuffled_cycle(0, count - 1, 5)).data)
      seen.insert(number.integer());
    EXPECT_EQ(std::ssize(seen), count);
  }
}

TEST(DataRules, ArePrintedOnlyWhileTheyDescribeTheData) {
  Case program =
      parse_case(file_with_rule("int8", "[9000]", R"({"rule": "random", "low": -9, "high": 9})"), "case");
  EXPECT_THAT(print_case(program),
              HasSubstr(R"("data": {"rule": "random", "low": -9, "high": 9, "seed": 0})"));
  EXPECT_THAT(print_case(program), HasSubstr(R"("threads": 3)"));
  program.inputs[0].value.data.back() = Number::of_integer(100);
  EXPECT_THAT(print_case(program), Not(HasSubstr("rule")));
  EXPECT_EQ(parse_case(print_case(program), "printed").inputs[0].value.data, program.inputs[0].value.data);
}

TEST(DataRules, AMistakeIsNamedWithItsPlace) {
  for (const auto& [rule, message] : std::vector<std::pair<const char*, const char*>>{
           {R"({"rule": "normal", "low": 0, "high": 1})", "data: rule: expected one of random, cycle"},
           {R"({"low": 0, "high": 1})", R"(data: expected a list, or an object with "rule")"},
           {R"({"rule": "random", "low": 0})", "high"},
           {R"({"rule": "random", "low": 3, "high": 2})", "data: high: expected an integer of at least 3"},
           {R"({"rule": "random", "low": 0, "high": 1, "stride": 2})", "stride"},
           {R"({"rule": "cycle", "low": 0, "high": 1, "seed": -1})",
            "data: seed: expected an integer of at least 0"},
           {R"({"rule": "cycle", "low": 0, "high": 4294967296})",
            "data: high: 4294967296 is outside the range of int32"},
           {R"({"rule": "cycle", "low": 0, "high": 1, "scale": 0})",
            "data: scale: expected a positive number"},
           {R"({"rule": "cycle", "low": 0, "high": 1, "scale": 0.5})",
            "data: element 2: int8 cannot hold 0.5 exactly"},
           {R"({"rule": "cycle", "low": 126, "high": 999})",
            "data: element 3: int8 cannot hold 128 exactly"}})
    EXPECT_THAT(error_of_file(file_with_rule("int8", "[4]", rule)), HasSubstr(message));
  EXPECT_THAT(error_of_file(R"({"format": 2, "inputs": {}, "program": [], "threads": 0})"),
              HasSubstr("threads: expected an integer from 1 to 64"));
}

TEST(DataRules, ASmallFileCannotExhaustMemory) {
  std::vector<std::string> inputs(900);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = fmt::format(
        R"("x{}": {{"dtype": "bool", "shape": [2097152], "data": {{"rule": "cycle", "low": 0, "high": 1}}}})",
        i);
  }
  EXPECT_THAT(error_of_file(fmt::format(R"({{"format": 2, "inputs": {{{}}}, "program": []}})", join(inputs))),
              HasSubstr("the rules give more than the limit of 8388608 elements"));
}

TEST(DataRules, AnyValuesAreRefusedOrReadBackTheSame) {
  const std::vector<std::string> odd = {"-1",   "2147483647", "-2147483648", "18446744073709551615",
                                        "0.5",  "1e308",      "1e-320",      "2.0",
                                        "null", "true",       "[]",          "\"1\""};
  std::mt19937 random(1);
  const auto value = [&](const char* usual) {
    return random() % 5 == 0 ? odd[random() % odd.size()] : usual;
  };
  int accepted = 0;
  for (int i = 0; i < 2000; ++i) {
    std::string rule =
        random() % 2 == 0 ? R"({"rule": "random")" : R"({"rule": "cycle", "stride": )" + value("3");
    for (const auto& [key, usual] : {std::pair{"low", "0"}, {"high", "1"}, {"seed", "7"}, {"scale", "1"}})
      rule += fmt::format(R"(, "{}": {})", key, value(usual));
    const char* shape = std::array{"[]", "[0, 2]", "[5]", "[2, 3]"}[random() % 4];
    const std::string text = file_with_rule(to_string(kDTypes[random() % kDTypes.size()]), shape, rule + "}");
    if (error_of_file(text) != "accepted") continue;
    ++accepted;
    const Case read = parse_case(text, "case");
    const Case again = parse_case(print_case(read), "printed");
    ASSERT_EQ(again.inputs[0].value.data, read.inputs[0].value.data) << text;
    ASSERT_EQ(print_case(again), print_case(read)) << text;
  }
  EXPECT_GT(accepted, 500);
  EXPECT_LT(accepted, 1500);
}

}  // namespace
}  // namespace conform
