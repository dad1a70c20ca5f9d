#include "fuzz/generator/generator.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "engine/ops/op.h"
#include "engine/program/case_file.h"
#include "engine/program/verifier.h"

namespace conform {
namespace {

Generated nth_program(Generator& generator, int index) {
  Choices choices(7, index);
  return generator.generate(choices);
}

void expect_valid(const Generated& generated, Dialect dialect) {
  const std::string text = print_case(generated.program);
  ASSERT_EQ(verify(generated.program), std::nullopt) << text;
  const Case read = parse_case(text, "generated");
  ASSERT_EQ(print_case(read), text);
  const Reference again = evaluate(read, dialect);
  ASSERT_TRUE(again.status == Reference::Status::Defined || again.status == Reference::Status::Illegal)
      << again.observation.error << text;
  ASSERT_EQ(again.status, generated.reference.status) << text;
  ASSERT_EQ(again.observation.aliases, generated.reference.observation.aliases) << text;
  for (const auto part : {&Observation::inputs, &Observation::outputs}) {
    ASSERT_TRUE(std::ranges::equal(again.observation.*part, generated.reference.observation.*part, {},
                                   &Array::data, &Array::data))
        << text;
  }
}

class InDialect : public testing::TestWithParam<Dialect> {};
INSTANTIATE_TEST_SUITE_P(Generator, InDialect, testing::Values(Dialect::Torch, Dialect::Paddle));

TEST_P(InDialect, ASavedProgramEvaluatesAsTheGeneratorPredicted) {
  Generator generator({.dialect = GetParam()});
  for (int index = 0; index < 1500 && !HasFailure(); ++index)
    expect_valid(nth_program(generator, index), GetParam());
}

TEST_P(InDialect, SomeTensorsFillVectorsAndTiles) {
  Generator generator({.dialect = GetParam()});
  std::set<std::int64_t> sizes;
  int tiled = 0;
  for (int index = 0; index < 1500; ++index) {
    for (const Input& input : nth_program(generator, index).program.inputs) {
      sizes.insert(input.value.shape.begin(), input.value.shape.end());
      tiled +=
          std::ranges::count_if(input.value.shape, [](std::int64_t size) { return size >= 16; }) > 1 ? 1 : 0;
    }
  }
  for (const int size : {15, 16, 17, 31, 32, 33, 63, 64, 65}) EXPECT_TRUE(sizes.contains(size)) << size;
  EXPECT_GT(tiled, 10);
}

TEST_P(InDialect, AnyBytesMakeAProgram) {
  Generator generator({.dialect = GetParam()});
  std::mt19937 random(3);
  for (std::size_t length = 0; length < 400 && !HasFailure(); ++length) {
    std::vector<std::uint8_t> bytes(length);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(length % 10 == 0 ? 255 : random());
    Choices choices(bytes);
    expect_valid(generator.generate(choices), GetParam());
  }
}

TEST_P(InDialect, AProgramDoesNotDependOnEarlierOnes) {
  Generator forwards({.dialect = GetParam()});
  Generator backwards({.dialect = GetParam()});
  std::vector<std::string> texts(200);
  for (int index = 0; index < 200; ++index) texts[index] = print_case(nth_program(forwards, index).program);
  for (int index = 199; index >= 0; --index)
    ASSERT_EQ(print_case(nth_program(backwards, index).program), texts[index]);
  EXPECT_EQ(std::set(texts.begin(), texts.end()).size(), texts.size());
}

TEST_P(InDialect, OneProgramInTenEndsByBreakingAPrecondition) {
  Generator generator({.dialect = GetParam()});
  std::map<Precondition, int> broken;
  int illegal = 0;
  for (int index = 0; index < 2000; ++index) {
    const auto [program, reference] = nth_program(generator, index);
    if (reference.status != Reference::Status::Illegal) continue;
    ASSERT_EQ(reference.statement + 1, std::ssize(program.body));
    ++broken[reference.broken];
    ++illegal;
  }
  EXPECT_NEAR(illegal, 200, 50);
  EXPECT_EQ(broken.size(), 4);
}

TEST_P(InDialect, CoversTheCallPatternsThatCompilersGetWrong) {
  Generator generator({.dialect = GetParam(), .illegal_percent = 0});
  std::map<std::string, int> counts;
  for (int index = 0; index < 2000; ++index) {
    const auto [program, reference] = nth_program(generator, index);
    const auto count = [&](const char* feature, bool found) { counts[feature] += found ? 1 : 0; };
    count("setup", !program.setup.empty());
    count("warmup", !program.warmup.empty());
    count("dynamic", program.dynamic);
    count("no result", program.returns.empty());
    count("aliased result", !reference.observation.aliases.empty());
    count("one statement", program.body.size() == 1);
    count("25 statements", program.body.size() >= 25);
    count("large",
          std::ranges::any_of(program.inputs, [](const Input& input) { return input.value.numel() > 128; }));
    count("keywords", std::ranges::any_of(program.body,
                                          [](const Statement& line) { return line.args.back().by_keyword; }));
  }
  for (const auto& [feature, count] : counts) EXPECT_GE(count, 10) << feature;
}

TEST(Generator, PassesDetachedAliasesAndCallsSetOnArguments) {
  Generator generator({.illegal_percent = 0});
  int detached = 0;
  int moved = 0;
  for (int index = 0; index < 3000; ++index) {
    const Case program = nth_program(generator, index).program;
    for (const Statement& line : program.setup) detached += line.op->name == "detach" ? 1 : 0;
    for (const Statement& line : program.body) {
      if (line.op->name == "set_" && std::ranges::count(program.args, line.args[0].name()) > 0) ++moved;
    }
  }
  EXPECT_GE(detached, 20);
  EXPECT_GE(moved, 8);
}

TEST(Generator, ReachesLongTensorsOfEveryDTypeAndTheEndsOfTheirRanges) {
  Generator generator({.illegal_percent = 0});
  std::set<DType> long_ones;
  std::set<std::int64_t> bytes;
  for (int index = 0; index < 3000; ++index) {
    for (const Input& input : nth_program(generator, index).program.inputs) {
      const Array& value = input.value;
      if (value.rank() > 0 && value.shape.back() >= 16) long_ones.insert(value.dtype);
      for (std::size_t i = 0; value.dtype == DType::Int8 && i < value.data.size(); ++i)
        bytes.insert(value.data[i].integer());
    }
  }
  EXPECT_EQ(long_ones.size(), kDTypes.size());
  EXPECT_TRUE(bytes.contains(-128) && bytes.contains(127));
}

// The other operand of a product with a long vector can be square, and a campaign holds many copies of an
// input.
TEST(Generator, NoInputIsHuge) {
  Generator generator({.illegal_percent = 0, .ops = {"matmul", "addmv", "flatten"}});
  std::int64_t most = 0;
  for (int index = 0; index < 1500; ++index) {
    const Case program = nth_program(generator, index).program;
    for (const Input& input : program.inputs) most = std::max(most, input.value.numel());
  }
  EXPECT_GT(most, 1000);
  EXPECT_LT(most, 16'000);
}

TEST(Generator, RespectsTheRequestedLengthAndOps) {
  Generator generator({.statements = 5, .illegal_percent = 0, .ops = {"add"}});
  for (int index = 0; index < 100; ++index) {
    const Case program = nth_program(generator, index).program;
    EXPECT_EQ(program.body.size(), 5);
    for (const Statement& line : program.body)
      EXPECT_TRUE(line.op->name == "add" || line.op->role == Role::View ||
                  line.spelling == Spelling::Subscript);
  }
  EXPECT_THROW(Generator({.dialect = Dialect::Torch, .ops = {"increment"}}), std::invalid_argument);
}

}  // namespace
}  // namespace conform
