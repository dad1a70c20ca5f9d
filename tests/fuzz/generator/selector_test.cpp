#include "fuzz/generator/selector.h"

#include <gtest/gtest.h>

#include <set>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "engine/program/verifier.h"
#include "fuzz/generator/features.h"

namespace conform {
namespace {

constexpr SelectionOptions kNoPreferences = {.candidates = 8, .observable = false, .novelty = false};

std::vector<std::string> texts_of(Selector& selector, int count) {
  std::vector<std::string> texts(count);
  for (int index = 0; index < count; ++index) texts[index] = print_case(selector.next(index, {}).program);
  return texts;
}

// How many observable features the first 300 programs have, and how many different ones.
std::pair<std::size_t, std::size_t> count_features(const SelectionOptions& options) {
  Selector selector({.statements = 5, .illegal_percent = 0}, options, 3);
  selection::UsageTracer tracer(Dialect::Torch);
  std::vector<selection::Feature> features;
  std::multiset<std::uint64_t> all;
  for (int index = 0; index < 300; ++index) {
    const auto [program, reference] = selector.next(index, {});
    find_features(program, reference, tracer.trace(program, false), true, features);
    all.insert(features.begin(), features.end());
  }
  return {all.size(), std::set(all.begin(), all.end()).size()};
}

TEST(Selector, ForANewCompilerTriesMoreOpsWithMoreDTypes) {
  const auto pairs = [](bool lowerings) {
    Selector selector({.statements = 5, .illegal_percent = 0}, {.candidates = 8, .lowerings = lowerings}, 3);
    selection::UsageTracer tracer(Dialect::Torch);
    std::set<std::pair<const Op*, DType>> seen;
    for (int index = 0; index < 400; ++index) {
      const Case program = selector.next(index, {}).program;
      for (const selection::Event& event : tracer.trace(program, false).events) {
        if (event.is_observable) seen.emplace(event.statement->op, event.dtype);
      }
    }
    return seen.size();
  };
  const std::size_t without = pairs(false);
  EXPECT_GT(pairs(true), without + without / 10);
}

class SelectorInDialect : public testing::TestWithParam<Dialect> {};
INSTANTIATE_TEST_SUITE_P(Selector, SelectorInDialect, testing::Values(Dialect::Torch, Dialect::Paddle));

TEST_P(SelectorInDialect, WithoutPreferencesReturnsTheGeneratorsOwnPrograms) {
  Generator generator({.dialect = GetParam()});
  Selector selector({.dialect = GetParam()}, kNoPreferences, 5);
  for (int index = 0; index < 100; ++index) {
    Choices choices(5, index);
    ASSERT_EQ(print_case(selector.next(index, {}).program), print_case(generator.generate(choices).program));
  }
}

TEST_P(SelectorInDialect, KeepsWithinItsScope) {
  Scope scope;
  scope.keep_ops({"add", "mul", "getitem", "setitem", "sum", "to", "transpose"});
  scope.skip_ops({"add_"});
  scope.keep_dtypes({"float32", "int32"});
  Selector selector({.dialect = GetParam(), .scope = scope}, {.candidates = 4}, 5);
  Words called;
  for (int index = 0; index < 300; ++index) {
    const Case program = selector.next(index, {}).program;
    ASSERT_EQ(outside_scope(program, GetParam(), scope), std::nullopt) << print_case(program);
    for (const Statement& statement : program.body) called.insert(callee_name(statement));
  }
  EXPECT_TRUE(called.contains("add") && called.contains("setitem") && called.contains("sum"));
  EXPECT_FALSE(called.contains("add_") || called.contains("sub"));
}

TEST_P(SelectorInDialect, ReturnsValidProgramsThatCostNoMoreThanTheGeneratorsOwn) {
  Generator generator({.dialect = GetParam()});
  Selector selector({.dialect = GetParam()}, {.candidates = 2}, 5);
  for (int index = 0; index < 800; ++index) {
    const auto [program, reference] = selector.next(index, {});
    const std::string text = print_case(program);
    ASSERT_EQ(verify(program), std::nullopt) << text;
    const Reference again = evaluate(parse_case(text, "selected"), GetParam());
    ASSERT_EQ(again.status, reference.status) << text;
    ASSERT_FALSE(again.guesses_layout) << text;
    ASSERT_TRUE(std::ranges::equal(again.observation.outputs, reference.observation.outputs, {}, &Array::data,
                                   &Array::data))
        << text;

    Choices choices(5, index);
    const Generated uniform = generator.generate(choices);
    ASSERT_EQ(reference.status, uniform.reference.status) << text;
    ASSERT_LE(program.body.size(), uniform.program.body.size()) << text;
    ASSERT_LE(program.warmup.size(), uniform.program.warmup.size()) << text;
    ASSERT_EQ(program.dynamic, uniform.program.dynamic) << text;
  }
}

TEST(Selector, TheSameSeedGivesTheSamePrograms) {
  const auto run = [](std::uint64_t seed) {
    Selector selector({}, {.candidates = 4}, seed);
    return texts_of(selector, 60);
  };
  EXPECT_EQ(run(1), run(1));
  EXPECT_NE(run(1), run(2));
}

TEST(Selector, SelectsMoreObservableAndMoreDistinctFeatures) {
  const auto uniform = count_features(kNoPreferences);
  const auto observable = count_features({.candidates = 8, .novelty = false});
  const auto both = count_features({.candidates = 8});
  EXPECT_GT(observable.first, uniform.first * 4 / 3);
  EXPECT_GT(both.second, observable.second);
}

TEST(Selector, RespectsTheGeneratorsOptions) {
  Selector selector({.statements = 4, .illegal_percent = 0, .ops = {"add"}}, {.candidates = 2}, 1);
  for (int index = 0; index < 200; ++index) {
    const Case program = selector.next(index, {}).program;
    ASSERT_EQ(program.body.size(), 4);
    for (const Statement& line : program.body)
      ASSERT_TRUE(line.op->name == "add" || role_of(line, Dialect::Torch) == Role::View ||
                  line.op->name == "getitem")
          << print_case(program);
  }
}

TEST(Selector, BuildsLongProgramsAroundABugThatNearlyAllOfThemWouldHit) {
  const KnownBugTest writes_in_place = [](const Generated& generated) {
    return std::ranges::count(generated.program.body, Form::InPlace, &Statement::form) > 0;
  };
  const auto hits = [&](const KnownBugTest& hits_known_bug) {
    Selector selector({.statements = 60, .illegal_percent = 0}, kNoPreferences, 1);
    int count = 0;
    for (int index = 0; index < 10; ++index) {
      const Generated generated =
          selector.next(index, writes_in_place, nullptr, {}, ExtraOps::None, hits_known_bug);
      EXPECT_GT(generated.program.body.size(), 30);
      count += writes_in_place(generated) ? 1 : 0;
    }
    return count;
  };
  EXPECT_GT(hits({}), 0);
  EXPECT_EQ(hits(writes_in_place), 0);
}

TEST(Selector, AvoidsRejectedProgramsAndGivesUpAfterBoundedAttempts) {
  const auto returns_several = [](const Generated& generated) {
    return generated.program.returns.size() > 1;
  };
  for (const SelectionOptions& options : {kNoPreferences, SelectionOptions{.candidates = 8}}) {
    Selector selector({.statements = 3}, options, 1);
    for (int index = 0; index < 50; ++index)
      EXPECT_FALSE(returns_several(selector.next(index, returns_several)));
    int asked = 0;
    selector.next(50, [&](const Generated&) { return ++asked < 0; });
    EXPECT_EQ(asked, 1);
    EXPECT_EQ(selector.next(51, [&](const Generated&) { return ++asked > 0; }).program.body.size(), 3);
    EXPECT_LT(asked, 100);
  }
}

}  // namespace
}  // namespace conform
