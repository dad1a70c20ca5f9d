#include "fuzz/generator/constructs.h"

#include <gmock/gmock.h>

#include "engine/eager/framework.h"
#include "engine/program/case_file.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

TEST(AddConstructs, AddsTheRequestedConstructsAndSurvivesPrintingAndParsing) {
  using enum Construct;
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) {
    Generator generator({.dialect = dialect, .illegal_percent = 0});
    for (const Constructs& wanted :
         std::vector<Constructs>{{Gradients},
                                 {GraphBreaks},
                                 {State},
                                 {Numbers},
                                 {Branches},
                                 {ControlFlowOps},
                                 {Exceptions},
                                 {Gradients, Hooks},
                                 {Gradients, Checkpointing},
                                 {Gradients, GraphBreaks, State, Numbers, Branches}}) {
      int made = 0;
      for (int index = 0; index < 150; ++index) {
        Choices choices(7, index);
        const std::optional<Generated> richer = add_constructs(generator.generate(choices), wanted, choices);
        if (!richer) continue;
        ++made;
        const std::string text = print_case(richer->program);
        const Case read = parse_case(text, "printed");
        ASSERT_EQ(print_case(read), text);
        ASSERT_THAT(constructs_of(read), testing::IsSupersetOf(wanted)) << text;
        const Observation again = evaluate(read, dialect).observation;
        ASSERT_EQ(again.tensors(), richer->reference.observation.tensors()) << text;
        for (const Observed tensor : again.tensors())
          ASSERT_EQ(again.at(tensor).data, richer->reference.observation.at(tensor).data) << text;
      }
      EXPECT_GT(made, 30);
    }
  }
}

// CI runs this under GCC and Clang, which evaluate two draws in one expression in different orders. If you
// have changed the generator on purpose, update the digest.
TEST(AddConstructs, ASeedGivesTheSameProgramsWithEveryCompiler) {
  Generator generator({.dialect = Dialect::Torch, .illegal_percent = 0});
  std::string programs;
  for (const ConstructRecord& record : construct_table()) {
    for (int index = 0; index < 40; ++index) {
      Choices choices(7, index);
      if (const auto richer = add_constructs(generator.generate(choices),
                                             {Construct::Gradients, record.construct}, choices)) {
        // Values that come from the math library may differ between machines, so only the statements count.
        for (const std::string& line : print_body(richer->program)) programs += line;
      }
    }
  }
  EXPECT_EQ(digest(programs), "4027f1b0");
}

TEST(AddConstructs, PutsNoCustomOpUnderATransform) {
  const Case program = parse_case(R"j({"format": 2,
      "inputs": {"x": {"dtype": "float32", "shape": [1], "data": [1]}},
      "custom_ops": {"twice": {"args": ["p"], "program": ["q = p * 2", "return q"]}},
      "program": ["y = ops.twice(x)", "return y"]})j",
                                  "case");
  Choices choices(7, 0);
  EXPECT_FALSE(
      add_constructs({program, evaluate(program, Dialect::Torch)}, {Construct::Transforms}, choices));
}

TEST(ConstructTables, HaveOneRowForEachConstruct) {
  ASSERT_EQ(construct_generators().size(), construct_table().size());
  for (const ConstructRecord& record : construct_table()) {
    EXPECT_EQ(record_of(record.construct).name, record.name);
    EXPECT_EQ(std::ranges::count(construct_generators(), record.construct, &ConstructGenerator::construct),
              1);
  }
}

TEST(DrawConstructs, AddsACompanionThatIsNeededAndNothingThatIsNotAllowed) {
  using enum Construct;
  Constructs seen;
  for (int index = 0; index < 500; ++index) {
    Choices choices(7, index);
    ASSERT_THAT(draw_constructs({Hooks}, {}, false, 1, choices), testing::ElementsAre(Gradients, Hooks));
    seen.merge(draw_constructs({}, {Autocast, Checkpointing}, false, 1, choices));
  }
  EXPECT_THAT(seen, testing::ElementsAre(Autocast));
}

TEST(UnmodelledOpGenerator, SkipsAProposedOpThatWouldParseAsAPythonNumber) {
  int proposals = 0;
  const auto framework = std::make_shared<Framework>([&](const std::string& question) -> std::string {
    if (question.find("propose") == std::string::npos) {
      return R"({"ops": [{"name": "numel", "spelling": "method", "form": "pure", "left_out": "",
                          "sized_by_data": false}]})";
    }
    ++proposals;
    return R"j({"line": "result = a0.numel()",
                "tensors": [{"dtype": "int64", "shape": [1], "bits": [3], "needs_values": false}]})j";
  });
  Generator generator({.dialect = Dialect::Paddle, .framework = framework});
  for (int index = 0; index < 50; ++index) {
    Choices choices(7, index);
    const Case program = generator.generate(choices, ExtraOps::Unmodelled).program;
    ASSERT_TRUE(uses_only_basic_features(program)) << print_case(program);
  }
  EXPECT_GT(proposals, 0);
}

}  // namespace
}  // namespace conform
