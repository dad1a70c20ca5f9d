#include <gmock/gmock.h>

#include "engine/program/calls.h"
#include "oracle/reducer/agenda.h"
#include "oracle/reducer/reducer.h"
#include "oracle/verdict/pack.h"
#include "oracle/verdict/symptom.h"
#include "tests/oracle/support.h"

namespace conform {
namespace {

using testing::ElementsAre;

// A planted bug: the first output is wrong if the program calls `roll` and `also` returns true for it.
Scripted with_bad_roll(const std::function<bool(const Case&)>& also) {
  return Scripted([also](const Case& program, const RunOptions&, Execution& execution) {
    std::vector<Array>& outputs = execution.compiled.outputs;
    if (calls(program, "roll") && also(program) && !outputs.empty() && !outputs[0].data.empty())
      outputs[0].data[0] = Number::of_real(-77);
  });
}

Case reduced_on(Scripted target, const Case& program) {
  const Judgement judgement = judge(program, target);
  return reduce({program, judgement, differences_of(judgement).at(0)}, target, {}).program;
}

Case with_everything() {
  return make_case(
      {"w: float32[4], requires_grad", "x: float32[4]"},
      {"y = x * w", "for i in range(x.size(0) - 2):", "  if k > i:", "    y = y.roll(k + i)",
       "  else:", "    y = y + 1", "graph_break()", "with no_grad():", "  w.add_(1)", "return y"},
      {.format = 2,
       .keys = R"j({"inputs": {"k": 1}, "state": {"x": "buffer", "w": "parameter"}, "fullgraph": false,
                                             "after": ["x.mul_(2)"], "backward": true})j"});
}

TEST(Constructs, ACaseCanEndWithAWarmUpCallWhateverItsNames) {
  const Case program = make_case(
      {"a: float32[2]", "t: float32[2] = [5, 6]", "x: float32[2] = [0, 0]", "y: float32[2] = [0, 0]"},
      {"t = x * k", "y.add_(t + n)", "return t, y"},
      {.args = {"x", "y", "k", "n"},
       .warmup = {{"a", "t", "k", "n"}, {"t", "t", "n", "n"}},
       .format = 2,
       .keys = R"({"inputs": {"k": 2, "n": 3}, "state": {"y": "parameter"}})"});
  const auto outputs_after = [&](int call) {
    const Case shorter = parse_case(print_case(up_to_call(program, call)), "shorter");
    const Observation seen = evaluate(shorter, Dialect::Torch).observation;
    return std::vector{seen.outputs.at(0).real(0), seen.outputs.at(1).real(0)};
  };
  EXPECT_THAT(outputs_after(1), ElementsAre(2, 10));
  EXPECT_THAT(outputs_after(2), ElementsAre(30, 43));
}

TEST(Constructs, NoEditLeavesANameAssignedTwice) {
  const Case program =
      make_case({"a: float32[2]", "b: float32[2]"},
                {"t = b", "for i in range(2):", "  t = a.neg()", "t.add_(1)", "return t"}, {.format = 2});
  reducer::Agenda agenda({single_assignment(program)}, Dialect::Torch, {}, reducer::pass_table().size() - 1);
  int edits = 0;
  while (const std::optional<reducer::Draft> draft = agenda.next()) {
    ++edits;
    EXPECT_EQ(print_case(single_assignment(draft->program)), print_case(draft->program));
  }
  EXPECT_GT(edits, 10);
}

TEST(Constructs, TheReducerDropsAllThatABugDoesNotNeed) {
  const Case minimal = reduced_on(with_bad_roll([](const Case&) { return true; }), with_everything());
  EXPECT_TRUE(uses_only_basic_features(minimal)) << print_case(minimal);
  EXPECT_EQ(statement_count(minimal), 1) << print_case(minimal);
}

TEST(Constructs, TheReducerKeepsTheOneThatABugNeeds) {
  for (const Construct needed : constructs_of(with_everything())) {
    const auto has_it = [=](const Case& program) { return constructs_of(program).contains(needed); };
    const Case minimal = reduced_on(with_bad_roll(has_it), with_everything());
    EXPECT_THAT(constructs_of(minimal), ElementsAre(needed)) << print_case(minimal);
    EXPECT_FALSE(minimal.backward);
    EXPECT_LE(statement_count(minimal), 2) << print_case(minimal);
  }
}

TEST(Constructs, TheReducerKeepsOnlyTheTrainingConstructThatABugNeeds) {
  const Case program = make_case(
      {"w: float32[4], requires_grad"},
      {"with checkpoint():", "  y = w.roll(1)", "y.register_hook(lambda grad: -grad)", "try:", "  y.view(3)",
       "except:", "  y = y + 1", "return y"},
      {.format = 2,
       .keys = R"({"exact_casts": true, "random": "pinned", "memory_budget": 0, "backward": true})"});
  ASSERT_EQ(constructs_of(program).size(), 6);
  for (const Construct needed : constructs_of(program)) {
    const auto has_it = [=](const Case& candidate) { return constructs_of(candidate).contains(needed); };
    const Case minimal = reduced_on(with_bad_roll(has_it), program);
    Constructs kept = constructs_of(minimal);
    if (needed == Construct::Hooks || needed == Construct::Checkpointing) kept.erase(Construct::Gradients);
    EXPECT_THAT(kept, ElementsAre(needed)) << print_case(minimal);
  }
}

TEST(Constructs, ALoopIsUnrolledIfTheBugNeedsTwoIterations) {
  const auto rolls_twice = [](const Case& program) {
    const Trace trace = evaluate(program, Dialect::Torch, {.trace = true}).trace;
    return std::ranges::count(trace.steps, "roll",
                              [&](const Step& step) { return program.body[step.statement].op->name; }) >= 2;
  };
  const Case loop =
      make_case({"x: float32[4]"}, {"for i in range(3):", "  x = x.roll(1)", "return x"}, {.format = 2});
  const Case minimal = reduced_on(with_bad_roll(rolls_twice), loop);
  EXPECT_TRUE(uses_only_basic_features(minimal)) << print_case(minimal);
  EXPECT_EQ(statement_count(minimal), 2);
}

TEST(Constructs, EachPartOfAPackGetsItsOwnGradientsAndBlocks) {
  Scripted target([](const Case& program, const RunOptions&, Execution& execution) {
    for (int i = 0; i < std::ssize(program.inputs); ++i) {
      const Array& value = program.inputs[i].value;
      execution.eager.gradients[i] = execution.compiled.gradients[i] = value;
      if (value.numel() == 3) execution.compiled.gradients[i].data[0] = Number::of_real(9);  // Planted.
    }
  });
  std::vector<Trial> trials;
  for (const std::string size : {"2", "3", "4"}) {
    const Case program = make_case({"x: float32[" + size + "], requires_grad"},
                                   {"for i in range(" + size + "):", "  x = x + i", "return x"},
                                   {.format = 2, .keys = R"({"backward": true})"});
    trials.push_back({program, evaluate(program, Dialect::Torch)});
  }
  const PackResult result = judge_packed(trials, target, {.size = 3});
  EXPECT_EQ(result.compiles, 1);
  std::vector<std::string> kinds;
  for (const std::optional<Judgement>& judgement : result.judgements) {
    kinds.push_back(join(kind_names(judgement.value_or(Judgement()))));
    EXPECT_EQ(judgement.value_or(Judgement()).mismatch, ReferenceMismatch::None);
  }
  EXPECT_THAT(kinds, ElementsAre("", "gradient", ""));
}

}  // namespace
}  // namespace conform
