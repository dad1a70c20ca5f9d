#include "reports/terminal.h"

#include <gmock/gmock.h>

#include <sstream>

#include "engine/program/parser.h"
#include "reports/json_lines.h"

namespace conform {
namespace {

Array array_written(const std::string& text) { return make_case({"x: " + text}, {}).inputs[0].value; }

// A judgement whose two runs both equal the reference engine's. A test then changes one of them.
Judgement equal_runs(const Case& program, Kind kind) {
  Judgement judgement{
      .verdict = Verdict::Diverge, .kinds = {kind}, .reference = evaluate(program, Dialect::Torch)};
  judgement.execution = {judgement.reference.observation, judgement.reference.observation};
  return judgement;
}

TEST(Terminal, ShowsArraysNested) {
  EXPECT_EQ(show(array_written("float32[2, 2] = [0.1, nan, -inf, 4]")),
            "float32[2, 2] [[0.1, nan], [-inf, 4]]");
  EXPECT_EQ(show(array_written("bool[]")), "bool[] True");
  EXPECT_EQ(show(array_written("int64[1000, 0]")), "int64[1000, 0] []");
  EXPECT_THAT(show(array_written("int64[3, 47]")), testing::EndsWith("46, 47], [48, ...], ...]"));
}

TEST(Terminal, ShowsSetupAndEveryCall) {
  const Case program =
      make_case({"x: int32[2]"}, {}, {.setup = {"v = x[1:]"}, .args = {"v"}, .warmup = {{"x"}}});
  EXPECT_EQ(describe(program),
            "x = int32[2] [1, 2]\nv = x[1:]\ndef f(v):\n    pass\nf(x)  # warm-up\nf(v)\n");
}

TEST(Terminal, MarksOnlyWhatDiffers) {
  const Case program = make_case({"x: int32[2]"}, {"y = x * 2", "return y"});
  Judgement judgement = equal_runs(program, Kind::Value);
  judgement.execution.compiled.outputs[0] = array_written("int32[2] = [2, 5]");
  judgement.differences = {{Kind::Value, Observed::output(0)}};
  EXPECT_EQ(headline(judgement), "diverge: value");
  EXPECT_EQ(describe(program, judgement), describe(program) +
                                              "\n"
                                              "                 eager             compiled\n"
                                              "! output 0 (y)   int32[2] [2, 4]   int32[2] [2, 5]\n"
                                              "  input x        int32[2] [1, 2]   int32[2] [1, 2]\n");
  EXPECT_THAT(describe(program, judgement, {.colour = true}), testing::HasSubstr("\x1b[31m! output 0"));
}

TEST(Terminal, WrapsLongArraysAndFindsADifferenceThatIsCutOff) {
  const Case program = make_case({"x: float32[10, 10]"}, {});
  Judgement judgement = equal_runs(program, Kind::Mutation);
  judgement.execution.compiled.inputs[0].data[73] = Number::of_real(-1);
  judgement.differences = {{Kind::Mutation, Observed::input(0)}};
  const std::string table = describe(program, judgement, {.width = 70}).substr(describe(program).size());
  EXPECT_THAT(table, testing::ContainsRegex("! +at \\[7, 3\\] +74 +-1\n"));
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 70U) << line;
}

TEST(Terminal, ShowsAnErrorAsPlainText) {
  const Case program = make_case({"x: int32[1]"}, {"return x"});
  Judgement judgement = equal_runs(program, Kind::Legality);
  judgement.execution.eager = {.end = Observation::End::Raised, .error = "Error: \x1b[2J"};
  EXPECT_THAT(describe(program, judgement),
              testing::ContainsRegex("! the call +raises Error: \\?\\[2J +returns\n"));
}

TEST(JsonLines, HasEveryKeyThatApplies) {
  const Case program = make_case({"x: float32[1] = [inf]"}, {"return x"});
  Judgement judgement = equal_runs(program, Kind::Crash);
  judgement.side = Side::Static;
  judgement.mismatch_description = "a mismatch";
  judgement.execution.compiled = {.end = Observation::End::Crashed, .error = "killed\n"};
  const std::string array = R"({"dtype":"float32","shape":[1],"data":["inf"]})";
  const std::string run =
      R"({"outputs":[)" + array + R"(],"inputs":{"x":)" + array + R"(},"aliases":[["x",0]]})";
  EXPECT_EQ(run_line("a\"b", "paddle", program, judgement, Status::Known),
            R"({"case":"a\"b","target":"paddle","verdict":"diverge","kinds":["crash"],"status":"known",)"
            R"("side":"static","reference_gap":"a mismatch","reference":)" +
                run + R"(,"eager":)" + run + R"(,"static":{"error":"killed\n"}})" + "\n");
}

}  // namespace
}  // namespace conform
