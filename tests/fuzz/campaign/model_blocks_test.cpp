#include "fuzz/campaign/model_blocks.h"

#include <gmock/gmock.h>

#include "engine/eager/uses.h"
#include "engine/program/case_file.h"
#include "fuzz/generator/layers.h"

namespace conform {
namespace {

std::vector<Case> blocks_for(const TargetInfo& target, GeneratorOptions options = {},
                             const Constructs& allowed = {}) {
  options.scope = target.scope;
  const ModelBlocks source(options, target, allowed);
  std::vector<Case> blocks;
  for (int index = 0; index < 20; ++index) {
    Choices choices(3, index);
    const auto accept = [](Generated&, const Constructs&) { return true; };
    if (const auto block = source.draw({}, nullptr, accept, choices)) blocks.push_back(block->program);
  }
  return blocks;
}

// A target whose only pattern gives this case, and whose framework has no unmodelled op.
TargetInfo target_with_pattern(const std::string& keys) {
  const auto answer = [keys](const std::string& question) -> std::string {
    if (question.find("pattern") == std::string::npos) return R"({"ops": []})";
    return R"({"case": {"format": 2, "inputs": {"seed": {"dtype": "float32", "shape": [1], "data": [1])" +
           keys + "}}";
  };
  return {.enabled_patterns = {"only"}, .framework = std::make_shared<Framework>(answer)};
}

bool is_from_pattern(const Case& program) { return std::ranges::count(program.names, "seed") > 0; }

TEST(ModelBlocks, LayersReplayFromTheirSeedAndSurvivePrinting) {
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) {
    for (int index = 0; index < 100; ++index) {
      Choices choices(5, index);
      Choices again(5, index);
      const std::string text = print_case(draw_layers(dialect, DType::Float32, choices));
      ASSERT_EQ(print_case(draw_layers(dialect, DType::Float32, again)), text);
      ASSERT_EQ(print_case(parse_case(text, "printed")), text);
    }
  }
}

TEST(ModelBlocks, StayInScopeAndCallANamedOp) {
  TargetInfo target;
  target.scope.keep_dtypes({"float64"});
  target.scope.skip_ops({"lerp"});
  const std::vector<Case> blocks = blocks_for(target, {.ops = {"rsqrt"}});
  EXPECT_GT(blocks.size(), 3);
  for (const Case& block : blocks) {
    EXPECT_EQ(outside_scope(block, Dialect::Torch, target.scope), std::nullopt);
    EXPECT_THAT(print_case(block), testing::HasSubstr("rsqrt"));
  }
  target.scope = {.dtypes = {DType::Int32}};
  EXPECT_THAT(blocks_for(target), testing::IsEmpty());
}

TEST(ModelBlocks, APatternIsUsedOnlyIfItsOpsAndConstructsAreAllowed) {
  const auto count = [](const std::string& keys, const Constructs& allowed) {
    return std::ranges::count_if(blocks_for(target_with_pattern(keys), {}, allowed), is_from_pattern);
  };
  const std::string trains = R"(, "requires_grad": true}}, "program": ["return seed * 2"], "backward": true)";
  EXPECT_GT(count(trains, {Construct::Gradients}), 0);
  EXPECT_EQ(count(trains, {}), 0);
  EXPECT_EQ(count(R"j(}}, "program": ["y = load(seed)", "return y"])j", {}), 0);
}

TEST(ModelBlocks, AskForPatternsThatHaveNotFired) {
  Words questions;
  const auto answer = [&](const std::string& question) -> std::string {
    questions.insert(question);
    return R"({"ops": [], "case": null})";
  };
  const TargetInfo target{.enabled_patterns = {"old", "new"},
                          .framework = std::make_shared<Framework>(answer)};
  ModelBlocks source({}, target, {});
  source.set_fired_patterns({"old"});
  for (int index = 0; index < 20; ++index) {
    Choices choices(5, index);
    source.draw(
        {}, nullptr, [](Generated&, const Constructs&) { return true; }, choices);
  }
  EXPECT_THAT(questions, testing::Contains(testing::ContainsRegex(R"("avoided": ?\["old"\])")));
}

}  // namespace
}  // namespace conform
