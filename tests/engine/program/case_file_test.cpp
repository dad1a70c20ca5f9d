#include "engine/program/case_file.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "engine/program/parser.h"
#include "engine/program/verifier.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kEveryKey = R"j({
  "format": 1,
  "inputs": {
    "a": {"dtype": "float32", "shape": [2, 2], "data": [0.1, "nan", "-inf", -0.0]},
    "b": {"dtype": "bool", "shape": [], "data": [true]},
    "c": {"dtype": "complex64", "shape": [1], "data": [{"re": 1, "im": "inf"}]},
    "i": {"dtype": "int64", "shape": [2], "data": [9223372036854775807, -9223372036854775808]},
    "z": {"dtype": "float16", "shape": [0, 3], "data": []}
  },
  "setup": [
    "v = a[1]"
  ],
  "args": ["v", "a"],
  "warmup": [["a", "a"]],
  "dynamic": true,
  "program": [
    "v.add_(1)",
    "return a, v"
  ],
  "target": "builtin",
  "faults": ["stale-view"],
  "dialect": "paddle",
  "known": {
    "paddle": {"status": "wontfix", "kinds": ["value", "alias"], "issue": "https://example.org/1"}
  },
  "notes": {
    "z": "kept in order",
    "a": [1,{"b":null}]
  }
}
)j";

// A file with one input, x, and further keys.
std::string file_text(std::string_view keys,
                      std::string_view input = R"("float32", "shape": [1], "data": [1])") {
  return fmt::format(R"({{"format": 1, "inputs": {{"x": {{"dtype": {}}}}}, {}}})", input, keys);
}

std::string file_error(std::string_view text) {
  try {
    return "parsed as " + print_case(parse_case(text, "case.json"));
  } catch (const CaseError& error) {
    return error.what();
  }
}

using FilePairs = std::vector<std::pair<const char*, const char*>>;

TEST(CaseFile, EveryKeyRoundTrips) { EXPECT_EQ(print_case(parse_case(kEveryKey, "case.json")), kEveryKey); }

TEST(CaseFile, ReadsEveryKey) {
  const Case program = parse_case(kEveryKey, "case.json");
  const Array& a = program.inputs[0].value;
  EXPECT_EQ(a.real(0), static_cast<double>(0.1F));
  EXPECT_TRUE(std::isnan(a.real(1)));
  EXPECT_TRUE(std::signbit(a.real(3)));
  EXPECT_EQ(program.inputs[3].value.data[0].integer(), INT64_MAX);
  EXPECT_EQ(program.names[program.args[0]], "v");
  EXPECT_THAT(program.warmup, ElementsAre(ElementsAre(program.args[1], program.args[1])));
  EXPECT_TRUE(program.dynamic);
  EXPECT_EQ(program.dialect, Dialect::Paddle);
  EXPECT_EQ(program.known.at("paddle").status, Known::Status::WontFix);
}

TEST(CaseFile, ArgumentsAreTheInputsSortedByName) {
  const Case program = make_case({"b: int32[1]", "a: int32[1]"}, {"return a"});
  ASSERT_EQ(program.args.size(), 2U);
  EXPECT_EQ(program.names[program.args[0]], "a");
  EXPECT_EQ(program.names[program.args[1]], "b");
}

TEST(CaseFile, AcceptsAByteOrderMarkNestedDataAndBlankLines) {
  const std::string keys = R"j("program": ["x.neg_()"])j";
  const std::string clean = file_error(file_text(keys, R"("int32", "shape": [2, 1], "data": [1, 2])"));
  ASSERT_THAT(clean, StartsWith("parsed as"));
  EXPECT_EQ(
      file_error("\xEF\xBB\xBF" + file_text(keys, R"("int32", "shape": [2, 1], "data": [1, 2])") + "\r\n"),
      clean);
  EXPECT_EQ(file_error(file_text(keys, R"("torch.int32", "data": [[1.0], [2]], "shape": [2, 1])")), clean);
  EXPECT_EQ(file_error(file_text(R"j("setup": null, "program": ["", "# c", " x.neg_() ", "return"])j",
                                 R"("int32", "shape": [2, 1], "data": [1, 2])")),
            clean);
}

TEST(CaseFile, AnInvalidKeyOrLineIsReportedWithItsLocation) {
  for (const auto& [keys, message] : FilePairs{
           {R"("setup": [])", "key 'program' is missing"},
           {R"("progam": [])", "unknown key 'progam'; did you mean 'program'?"},
           {R"("program": [], "program": [])", "key 'program' appears twice"},
           {R"("program": "return x")", "program: expected a list of strings"},
           {R"j("program": ["", "y = z.neg()"])j", "program line 2: 'z' is not defined"},
           {R"("program": ["", "", "return y"])", "program line 3: 'y' is not defined"},
           {R"j("program": ["return x", "x.neg_()"])j",
            "program line 2: nothing may follow 'return' on line 1"},
           {R"("program": ["return x + 1"])", "program line 1: a line holds one op"},
           {R"("program": [], "setup": ["return x"])", "setup line 1: 'return' belongs in the program"},
           {R"("program": ["return v"], "setup": ["v = x[0]"])",
            "program line 1: 'v' is not defined in the function: list it in 'args'"},
           {R"("program": [], "args": ["x", "x"])", "args: 'x' is listed twice"},
           {R"("program": [], "args": ["a b"])", "args: 'a b' cannot name a tensor"},
           {R"("program": [], "warmup": [["x"]])", "warmup: needs 'args'"},
           {R"("program": [], "args": ["x"], "warmup": [[]])", "warmup call 1: passes 0 tensors"},
           {R"("program": [], "dynamic": 1)", "dynamic: expected true or false, found 1"},
           {R"("program": [], "dialect": "jax")", R"(dialect: expected "torch" or "paddle")"},
           {R"("program": [], "known": {"paddle": {"status": "closed"}})", "known: paddle: unknown status"},
       }) {
    EXPECT_THAT(file_error(file_text(keys)), StartsWith(std::string("case.json: ") + message));
  }
}

TEST(CaseFile, RejectsDataThatDoNotMatchTheDTypeOrShape) {
  for (const auto& [input, message] : FilePairs{
           {R"("flot32", "shape": [], "data": [1])", "did you mean 'float32'?"},
           {R"("float32", "shape": [2], "data": [1])", "shape [2] needs 2 elements, found 1"},
           {R"("float32", "shape": [1, 2], "data": [[1], [2]])", "expected a list of 1 for dimension 0"},
           {R"("float32", "shape": [-1], "data": [])", "shape: "},
           {R"("float32", "shape": [4294967296, 4294967296], "data": [])", "shape: "},
           {R"("float32", "shape": [1], "data": ["1,5"])", "element 1: expected a number"},
           {R"("float32", "shape": [1], "data": [null])", "element 1: expected a number"},
           {R"("float16", "shape": [1], "data": [1e6])", "outside the range of float16"},
           {R"("int32", "shape": [2], "data": [1, 1.5])", "element 2: expected an integer, found 1.5"},
           {R"("uint8", "shape": [1], "data": [256])", "256 is outside the range of uint8"},
           {R"("int64", "shape": [1], "data": [9223372036854775808])", "outside the range of int64"},
           {R"("bool", "shape": [1], "data": [2])", "expected true or false, found 2"},
           {R"("complex64", "shape": [1], "data": [{"re": 1}])", "key 'im' is missing"},
       }) {
    EXPECT_THAT(file_error(file_text(R"("program": [])", input)),
                testing::AllOf(StartsWith("case.json: input 'x': "), HasSubstr(message)));
  }
}

TEST(CaseFile, ExplainsInvalidJson) {
  EXPECT_THAT(file_error("{\n\"format\": 1\n\"inputs\""), HasSubstr("at line 3"));
  EXPECT_THAT(file_error(""), HasSubstr("not valid JSON"));
  EXPECT_THAT(file_error("[]"), HasSubstr("expected an object"));
  EXPECT_THAT(file_error(R"({"data": [NaN]})"), HasSubstr("with quotes"));
  EXPECT_THAT(file_error(std::string_view("\xFF\xFE{\0}\0", 6)), HasSubstr("expected JSON text in UTF-8"));
}

TEST(CaseFile, ANewerFormatAsksTheUserToUpgrade) {
  EXPECT_THAT(file_error(R"({"format": 3, "gradients": true})"), HasSubstr("upgrade conform-diff"));
}

TEST(CaseFile, RejectsAFileThatExceedsTheLimits) {
  EXPECT_THAT(file_error(std::string(kMaxFileBytes + 1, ' ')), HasSubstr("larger than the limit of 32 MiB"));
  EXPECT_THAT(file_error(std::string(1'000'000, '[')), HasSubstr("nested deeper than the limit of 64"));
  EXPECT_NO_THROW(make_case({"x: int32[1]"}, std::vector<std::string>(kMaxLines, "x.neg_()")));
  EXPECT_THROW(make_case({"x: int32[1]"}, std::vector<std::string>(kMaxLines + 1, "x.neg_()")), CaseError);
}

// The generator and the reducer build cases without the parser.
TEST(Verifier, FindsProblemsInCasesBuiltInMemory) {
  const Case good = make_case({"x: float32[2]"}, {"y = x.neg()", "y.add_(x)", "return y"});
  const auto problem_after = [&](void (*edit)(Case&)) {
    Case program = good;
    edit(program);
    return verify(program).value_or("none");
  };
  EXPECT_EQ(problem_after([](Case&) {}), "none");
  EXPECT_EQ(problem_after([](Case& c) { c.body.erase(c.body.begin()); }),
            "program line 2: 'y' is not defined");
  EXPECT_THAT(problem_after([](Case& c) { c.inputs[0].value.data.pop_back(); }),
              HasSubstr("needs 2 elements"));
  EXPECT_THAT(problem_after([](Case& c) { c.returns = {99}; }), HasSubstr("no name number 99"));
  EXPECT_THAT(problem_after([](Case& c) { c.body[0].out = 0; }),
              HasSubstr("'out' must be set for the out= form"));
  EXPECT_THAT(problem_after([](Case& c) { c.body[1].args.pop_back(); }), HasSubstr("parameters, found"));
  EXPECT_THAT(problem_after([](Case& c) { c.body[0].spelling = Spelling::Subscript; }),
              HasSubstr("no such form"));
  EXPECT_THAT(problem_after([](Case& c) { c.names[1] = "import"; }), HasSubstr("Python keyword"));
}

}  // namespace
}  // namespace conform
