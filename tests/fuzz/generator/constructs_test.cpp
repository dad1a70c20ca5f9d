#include "fuzz/generator/constructs.h"

#include <gmock/gmock.h>

#include "engine/program/case_file.h"

namespace conform {
namespace {

TEST(AddConstructs, GivesProgramsThatHaveThemAndReadBackTheSame) {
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

}  // namespace
}  // namespace conform
