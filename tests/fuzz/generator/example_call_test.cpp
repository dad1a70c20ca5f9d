#include "fuzz/generator/example_call.h"

#include <gtest/gtest.h>

#include "engine/program/case_file.h"
#include "engine/program/parser.h"
#include "engine/program/verifier.h"

namespace conform {
namespace {

const Array& input_named(const Case& program, NameId name) {
  return std::ranges::find(program.inputs, name, &Input::name)->value;
}

TEST(ExampleCall, MostProgramsGetOtherValuesAndSomeOtherSizes) {
  constexpr int kPrograms = 200;
  Generator generator({.illegal_percent = 0, .plain_arguments = true});
  int changed = 0;
  int resized = 0;
  for (int index = 0; index < kPrograms; ++index) {
    Choices choices(1, index);
    const Generated plain = generator.generate(choices);
    ASSERT_TRUE(plain.program.setup.empty() && plain.program.warmup.empty()) << print_case(plain.program);
    const std::optional<Generated> called = add_example_call(plain, choices);
    if (!called) continue;
    const Case& program = called->program;
    ASSERT_FALSE(verify(program)) << print_case(program);
    const Array& example = input_named(program, program.warmup.at(0)[0]);
    const Array& later = input_named(program, program.args[0]);
    EXPECT_TRUE(example.shape == later.shape || program.dynamic);
    changed += example.data != later.data ? 1 : 0;
    resized += example.shape != later.shape ? 1 : 0;
  }
  EXPECT_GT(changed, kPrograms * 3 / 4);
  EXPECT_GT(resized, kPrograms / 20);
}

TEST(ExampleCall, StateIsCarriedAndNumbersStayTheSame) {
  const CaseParts parts{.args = {"cache", "k", "x"},
                        .warmup = {{"cache", "j", "x"}},
                        .format = 2,
                        .keys = R"({"state": {"cache": "buffer"}, "inputs": {"j": 3, "k": 2}})"};
  const Case program = make_case({"cache: float32[2]", "x: float32[2]"}, {"cache.add_(x * k)"}, parts);
  Choices choices(1, 1);
  const Case called = add_example_call({program, evaluate(program, Dialect::Torch)}, choices).value().program;
  ASSERT_EQ(called.warmup.size(), 1);
  EXPECT_EQ(called.warmup[0][0], called.args[0]);
  EXPECT_EQ(called.warmup[0][1], called.args[1]);
  EXPECT_NE(called.warmup[0][2], called.args[2]);
}

}  // namespace
}  // namespace conform
