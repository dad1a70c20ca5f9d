#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "engine/eager/reference.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/support/json.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

using testing::HasSubstr;

Case case_of_format_2(const std::vector<std::string>& body, const Json& custom_ops = nullptr) {
  const Json tensor = {{"dtype", "float32"}, {"shape", {2}}, {"data", {1, 2}}};
  const Json file = {{"format", 2},
                     {"inputs", {{"x", tensor}, {"y", tensor}}},
                     {"program", body},
                     {"custom_ops", custom_ops}};
  return parse_case(file.dump(), "case");
}

std::string flattened(const std::string& line, const Json& custom_ops = nullptr) {
  try {
    const Case program = case_of_format_2({line}, custom_ops);
    EXPECT_EQ(print_case(parse_case(print_case(program), "printed")), print_case(program));
    return join(print_body(program), "; ");
  } catch (const CaseError& error) {
    return error.what();
  }
}

using Pairs = std::vector<std::pair<const char*, const char*>>;

TEST(Format2, NestedOpsBecomeStatementsInPythonsEvaluationOrder) {
  for (const auto& [line, flat] : Pairs{
           {"t = x + y * 2", "tmp2 = y * 2; t = x + tmp2"},
           {"t = x - y - 1", "tmp2 = x - y; t = tmp2 - 1"},
           {"t = -x ** 2", "tmp2 = x ** 2; t = -tmp2"},
           {"t = 2 ** -x", "tmp2 = -x; t = 2 ** tmp2"},
           {"t = (x > 0) & (y < 1)", "tmp2 = x > 0; tmp3 = y < 1; t = tmp2 & tmp3"},
           {"t = x / 4 ** 0.5 * (7 // -(-2))", "tmp2 = x / 2.0; t = tmp2 * 3"},
           {"x[0] += 1", "tmp2 = x[0]; tmp2 += 1; x[0] = tmp2"},
           {"x.t()[0] = y.sum()", "tmp3 = y.sum(); tmp2 = x.t(); tmp2[0] = tmp3"},
           {"x[x > 1] = float('-inf')", "tmp2 = x > 1; x[tmp2] = -inf"},
           {"return x * 2, y", "tmp2 = x * 2; return tmp2, y"},
           {"t = x.max(0).values", "t = x.max(0).values"},
           {"t = x.split(1)[-1][0]", "tmp2 = x.split(1)[-1]; t = tmp2[0]"},
           {"t = x.neg()[0]", "tmp2 = x.neg(); t = tmp2[0]"},
           {"t = torch.nn.functional.gelu(x, approximate=\"tanh\")", "t = F.gelu(x, approximate='tanh')"},
           {"q, r = torch.linalg.qr(x)", "q, r = linalg.qr(x)"},
           {"t = x * (1 - 2j)", "t = x * (1.0-2j)"},
           {"t = x.to(complex128, memory_format=torch.channels_last)",
            "t = x.to(torch.complex128, memory_format=torch.channels_last)"},
           {"t = x", "t = x"},
       }) {
    EXPECT_EQ(flattened(line), flat);
  }
}

TEST(Format2, ACaseIsWrittenInTheOldestFormatThatCanExpressIt) {
  EXPECT_THAT(print_case(case_of_format_2({"return x * 2 + y"})), HasSubstr("\"format\": 1"));
  EXPECT_THAT(print_case(case_of_format_2({"return F.gelu(x)"})), HasSubstr("\"format\": 2"));
}

TEST(Format2, ALineCannotRunArbitraryPython) {
  for (const auto& [line, cause] : Pairs{
           {"t = x.__class__", "is private"},
           {"t = __import__('os')", "is private"},
           {"t = torch._C._get_tracing_state()", "is not a dtype or a constant"},
           {"t = torch.hub.load('a', 'b')", "is not a dtype or a constant"},
           {"t = torch.ops.aten.add(x, y)", "is not a dtype or a constant"},
           {"t = os.system('ls')", "'os' is not defined"},
           {"t = from_file('/etc/passwd')", "found a string at column 15"},
           {"t = x.to('a\\'')", "found a string"},
           {"t = 'a'.upper()", "must be a tensor"},
           {"t = x * 'a'", "takes tensors and numbers"},
           {"x.data = y", "only a name or a subscript"},
           {"t = x.sum(lambda=1)", "not allowed as a keyword argument"},
           {"t = 9 ** 9 ** 9", "cannot evaluate"},
           {"t = x < y < 1", "can't be chained"},
           {"ops.gone(x)", "defines no op 'gone'"},
       }) {
    EXPECT_THAT(flattened(line), HasSubstr(cause)) << line;
  }
}

TEST(Format2, RandomTokensAreRejectedOrRoundTrip) {
  const std::vector<std::string> tokens = {"x",  "y",     "F.",      "f(", ")",    ")",     "(",   "[", "]",
                                           ",",  ".sum(", ".values", "+",  "-",    "**",    "<",   "1", "2.5",
                                           "3j", "'s'",   "k=",      ":",  "None", "int32", "[0]", ".T"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded.
  int read = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string line = round % 2 == 0 ? "t = x" : "";
    for (auto count = 1 + random() % 5; count > 0; --count) line += " " + tokens[random() % tokens.size()];
    read += flattened(line).starts_with("case: ") ? 0 : 1;
  }
  EXPECT_GT(read, 50);
}

Json custom_op(const std::vector<std::string>& writes, const std::vector<std::string>& lines) {
  return {{"op", {{"args", {"p", "q"}}, {"writes", writes}, {"program", lines}}}};
}

TEST(CustomOp, ItsBodyRunsOnItsOperandsMemory) {
  const Json op = custom_op({"p"}, {"p.add_(10)", "return q * 2"});
  const Reference aliased = evaluate(case_of_format_2({"return ops.op(x[:1], x)"}, op), Dialect::Torch);
  ASSERT_EQ(aliased.status, Reference::Status::Defined);
  EXPECT_EQ(aliased.observation.inputs[0].real(0), 11);
  EXPECT_EQ(aliased.observation.outputs[0].real(0), 22);
  EXPECT_EQ(aliased.observation.outputs[0].real(1), 4);
}

TEST(CustomOp, AnUndeclaredWriteOrAliasIsUndefined) {
  for (const char* line : {"q[0].add_(1)", "p.unsqueeze_(0)", "return p[1:]"}) {
    const Case program = case_of_format_2({"ops.op(x, y)"}, custom_op({"p"}, {line}));
    EXPECT_EQ(evaluate(program, Dialect::Torch).status, Reference::Status::Undefined) << line;
  }
}

TEST(CustomOp, ErrorsGiveTheLocationAndTheReason) {
  EXPECT_THAT(flattened("ops.op(x, y)", custom_op({"z"}, {})),
              HasSubstr("custom_ops: op: writes: unknown argument 'z'"));
  EXPECT_THAT(flattened("ops.op(x, y)", custom_op({}, {"x.neg_()"})),
              HasSubstr("custom_ops: op: program line 1: 'x' is not defined"));
  EXPECT_THAT(flattened("ops.op(x)", custom_op({}, {})), HasSubstr("takes 2 tensors"));
  EXPECT_THAT(flattened("t = ops.op(x, y)", custom_op({}, {})), HasSubstr("returns nothing"));
}

}  // namespace
}  // namespace conform
