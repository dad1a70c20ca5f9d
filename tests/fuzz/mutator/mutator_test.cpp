#include "fuzz/mutator/mutator.h"

#include <gmock/gmock.h>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "fuzz/campaign/seed_pool.h"
#include "fuzz/mutator/separations.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

Case block() {
  return make_case({"x: float32[3, 4]", "y: float32[3, 4]", "i: int64[2] = [0, 1]"},
                   {"s = x.sigmoid()", "p = s * y", "m = p.sum(-1, True)", "d = m + 0.5",
                    "r = d.index_select(0, i)", "return r"});
}

// The mutants that one mutation makes of a case, for some seeds.
std::vector<Case> mutants_by(std::string_view name, const GeneratorOptions& options = {},
                             const Case& parent = block()) {
  std::vector<int> weights;
  for (const mutator::Mutation& mutation : mutator::mutation_table())
    weights.push_back(mutation.name == name ? 1 : 0);
  const Mutator mutator(options);
  std::vector<Case> mutants;
  for (int seed = 0; seed < 40; ++seed) {
    Choices choices(seed, 0);
    if (std::optional<Mutant> mutant = mutator.mutate(parent, choices, weights))
      mutants.push_back(std::move(mutant->program));
  }
  return mutants;
}

TEST(Mutator, EachMutationGivesDefinedCasesThatKeepTheSeedsOps) {
  const GeneratorOptions options{.constructs = constructs_other_than({})};
  for (const mutator::Mutation& mutation : mutator::mutation_table()) {
    SCOPED_TRACE(mutation.name);
    const std::vector<Case> mutants = mutants_by(mutation.name, options);
    EXPECT_GE(mutants.size(), 10);
    for (const Case& mutant : mutants) {
      const std::string text = print_case(mutant);
      EXPECT_NE(text, print_case(block()));
      EXPECT_EQ(evaluate(parse_case(text, "mutant"), Dialect::Torch).status, Reference::Status::Defined)
          << text;
      const bool is_whole = std::ranges::all_of(
          block().body, [&](const Statement& original) { return calls(mutant, original.op->name); });
      EXPECT_EQ(is_whole, mutation.name != "cut") << text;
    }
  }
}

TEST(Mutator, AnotherLayoutKeepsTheValuesUnlessItRepeatsThem) {
  const Array expected = evaluate(block(), Dialect::Torch).observation.outputs[0];
  for (const Case& mutant : mutants_by("layouts")) {
    if (calls(mutant, "expand")) continue;
    EXPECT_EQ(evaluate(mutant, Dialect::Torch).observation.outputs[0].data, expected.data)
        << print_case(mutant);
  }
}

TEST(Mutator, ChangesAPermutation) {
  const Case parent = make_case({"x: float32[2, 2, 2]"}, {"y = x.permute(0, 2, 1)", "return y"});
  const auto is_other_order = [](const Case& mutant) {
    return print_case(mutant).find("permute(2, 0, 1)") != std::string::npos;
  };
  EXPECT_TRUE(std::ranges::any_of(mutants_by("axes", {}, parent), is_other_order));
}

TEST(Mutator, SetsApartSizesThatAreEqualOnlyByChance) {
  const Case square = make_case({"a: float32[3, 3]", "b: float32[3, 3]"}, {"c = a @ b", "return c"});
  const Mutator mutator({});
  std::set<std::string> changed;
  for (int seed = 0; seed < 100; ++seed) {
    Choices choices(seed, 0);
    const std::optional<Mutant> mutant = mutator.mutate(square, choices, {0, 1});
    std::string sizes;
    for (const Input& input : mutant ? mutant->program.inputs : square.inputs) {
      for (const std::int64_t size : input.value.shape) sizes += size == 3 ? '-' : 'x';
    }
    changed.insert(sizes);
  }
  EXPECT_THAT(changed, testing::IsSupersetOf({"x---", "-xx-", "---x", "xxxx"}));
}

TEST(Mutator, StaysWithinTheScopeAndTheAllowedConstructs) {
  GeneratorOptions options;
  options.scope.keep_dtypes({"float32", "float64", "int64"});
  const std::vector<Case> mutants = mutants_by("all_dtypes", options);
  EXPECT_FALSE(mutants.empty());
  for (const Case& mutant : mutants)
    EXPECT_EQ(outside_scope(mutant, Dialect::Torch, options.scope), std::nullopt);
  EXPECT_TRUE(mutants_by("gradients").empty());
}

TEST(Mutator, DoesNotAliasArgumentsInOnlySomeCalls) {
  const std::vector<std::string> body = {"z = x * y", "return z"};
  const Case once = make_case({"x: float32[2]", "y: float32[2]"}, body);
  const Case twice = make_case({"x: float32[2]", "y: float32[2]", "u: float32[2]", "v: float32[2]"}, body,
                               {.args = {"x", "y"}, .warmup = {{"u", "v"}}});
  const auto aliased_mutants = [](const Case& seed) {
    return std::ranges::count_if(mutants_by("aliases", {}, seed), [](const Case& mutant) {
      const Analysis analysis(mutant, Dialect::Torch);
      const auto is_aliased = [&](const std::vector<NameId>& call) {
        return analysis.has_aliased_arguments(call);
      };
      return is_aliased(analysis.program().args) ||
             std::ranges::any_of(analysis.program().warmup, is_aliased);
    });
  };
  EXPECT_GT(aliased_mutants(once), 0);
  EXPECT_EQ(aliased_mutants(twice), 0);
}

TEST(Analysis, SwappingArgumentsBetweenCallsDoesNotAliasThem) {
  const Case program = make_case({"x: float32[2]", "y: float32[2]"}, {"z = x * y", "return z"},
                                 {.args = {"x", "y"}, .warmup = {{"y", "x"}, {"x", "x"}}});
  const Analysis analysis(program, Dialect::Torch);
  EXPECT_FALSE(analysis.has_aliased_arguments(analysis.program().args));
  EXPECT_FALSE(analysis.has_aliased_arguments(analysis.program().warmup[0]));
  EXPECT_TRUE(analysis.has_aliased_arguments(analysis.program().warmup[1]));
}

TEST(Separations, EachIsSoughtUntilItHasBeenReached) {
  const auto product = [](const char* x, const char* y) {
    return make_case({x, y}, {"z = x @ y", "return z"});
  };
  const Case seed = product("x: float32[2, 2]", "y: float32[2, 2]");
  const Case wide = product("x: float32[2, 2]", "y: float32[2, 3]");
  EXPECT_THAT(separations(seed, wide), testing::ElementsAre("x[0] < y[1]", "x[1] < y[1]", "y[0] < y[1]"));
  EXPECT_THAT(separations(seed, product("x: float32[3, 3]", "y: float32[3, 3]")), testing::IsEmpty());

  SeedPool pool;
  Choices choices(1, 0);
  pool.add_untried(seed);
  pool.learn(pool.draw(choices), {{seed}}, true, true);
  SeedPool::Parent parent = pool.draw(choices);
  for (int draws = 0; draws < 10 && !parent.seeks_separation; ++draws) parent = pool.draw(choices);
  ASSERT_TRUE(parent.seeks_separation);
  EXPECT_TRUE(pool.separates_sizes(parent, wide));
  pool.learn(parent, {{wide}}, true, true);
  EXPECT_FALSE(pool.separates_sizes(parent, wide));
  EXPECT_TRUE(pool.separates_sizes(parent, product("x: float32[3, 2]", "y: float32[2, 2]")));
}

}  // namespace
}  // namespace conform
