#include <gmock/gmock.h>

#include "engine/ops/op.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/support/limits.h"

namespace conform {
namespace {

using testing::HasSubstr;

Statement parsed_line(std::string_view line) {
  std::vector<std::string> names;
  return parse_statement(line, names);
}

std::string reprinted_line(std::string_view line) {
  std::vector<std::string> names;
  const Statement statement = parse_statement(line, names);
  return print_statement(statement, names);
}

std::string line_error(std::string_view line) {
  try {
    return "parsed as " + reprinted_line(line);
  } catch (const CaseError& error) {
    return error.what();
  }
}

using LinePairs = std::vector<std::pair<const char*, const char*>>;

TEST(Line, PrintsAsItWasWritten) {
  for (const char* line : {"y = x.transpose(0, 1)",
                           "x.add_(y, alpha=2)",
                           "v, i = x.sort(-1)",
                           "c = cat([a, b], 0)",
                           "c = cat((a,), dim=0)",
                           "add(a, 1, out=b)",
                           "y = add(input=a, other=b)",
                           "y = x * 2",
                           "y = 2.0 - x",
                           "y = (-2) ** x",
                           "y = -x",
                           "y = ~x",
                           "y = x >= 1e-07",
                           "x += y",
                           "x //= 2",
                           "y = x[0, 1:, ::2]",
                           "y = x[..., None, [0, -1]]",
                           "y = x[()]",
                           "x[i] = 5",
                           "x[:] = True",
                           "y = x.to(int32)",
                           "y = x.T",
                           "y = x.view(2, 3)",
                           "y = x.view([2, 3])",
                           "y = x.view((6,))",
                           "a, = x.split(9)",
                           "x.fill_(nan)",
                           "x.fill_(-inf)",
                           "x.fill_(-0.0)",
                           "x.fill_(-9223372036854775808)",
                           "t = tensor([[1.5], [2.0]], dtype=float32)"}) {
    EXPECT_EQ(line_error(line), std::string("parsed as ") + line);
  }
}

TEST(Line, NormalizesEquivalentSyntax) {
  for (const auto& [typed, clean] : LinePairs{
           {"  y=x.add( 1 , )\t# one more\r\n", "y = x.add(1)"},
           {"y = torch.add(x, +1.)", "y = add(x, 1.0)"},
           {"y\u00a0=\u00a0-x", "y = -x"},
           {"y = x.to(torch.long)", "y = x.to(int64)"},
           {"y = torch.nn.functional.pad(x, [1, 1])", "y = pad(x, [1, 1])"},
           {"(v, i) = x.sort(0)", "v, i = x.sort(0)"},
           {"y = x[(0, 1)]", "y = x[0, 1]"},
           {"y = x[None:2:None]", "y = x[:2]"},
           {"y = x * .5E1", "y = x * 5.0"},
           {"y = x * -torch.inf", "y = x * -inf"},
           {"y = torch.inf - x", "y = inf - x"},
       }) {
    EXPECT_EQ(line_error(typed), std::string("parsed as ") + clean);
  }
}

TEST(Line, RecordsFormAndSpellingSeparately) {
  const auto expect = [](const char* line, Form form, Spelling spelling) {
    const Statement statement = parsed_line(line);
    EXPECT_EQ(statement.op->name, "add") << line;
    EXPECT_EQ(statement.form, form) << line;
    EXPECT_EQ(statement.spelling, spelling) << line;
  };
  expect("z = x.add(y)", Form::Plain, Spelling::Method);
  expect("z = add(x, y)", Form::Plain, Spelling::Function);
  expect("z = x + y", Form::Plain, Spelling::Operator);
  expect("x.add_(y)", Form::InPlace, Spelling::Method);
  expect("x += y", Form::InPlace, Spelling::Operator);
  expect("add(x, y, out=z)", Form::Out, Spelling::Function);
}

TEST(Line, PutsKeywordsInTheOrderOfTheParameters) {
  const Statement statement = parsed_line("y = x.transpose(dim1=2, dim0=1)");
  EXPECT_EQ(statement.args[1].integer, 1);
  EXPECT_EQ(statement.args[2].integer, 2);
}

TEST(Line, NamesTheCauseOfAnError) {
  for (const auto& [line, cause] : LinePairs{
           {"x.ad_(1)", "unknown op 'ad_'; did you mean 'add_'?"},
           {"y = x.add(1).mul(2)", "a line holds one op"},
           {"y = x + 1 + 2", "a line holds one op"},
           {"y = add(neg(x), 1)", "a line holds one op"},
           {"x[0] += 1", "a line holds one op"},
           {"x.neg_(); x.neg_()", "a line holds one statement"},
           {"y = x", "expected an op"},
           {"y = x.add(1", "found the end of the line"},
           {"y = x[]", "expected an index"},
           {"y = x[a:]", "of a slice are integers"},
           {"y = x.to('cpu')", "found a string at column 10"},
           {"y = x \u2212 1", "not ASCII at column 7"},
           {"\x1b[1my = -x", "control character 0x1b at column 1"},
           {"y = x + 0x10", "'0x10' is not a decimal number"},
           {"y = x + 9223372036854775808", "doesn't fit int64"},
           {"y = x + 1e999", "doesn't fit float64"},
           {"y = -2 ** x", "put a negative base in brackets"},
           {"y = 1 + 2", "tensor"},
           {"y = x.transpose(0)", "argument 'dim1' is missing"},
           {"y = x.transpose(0, 1, 2)", "takes at most 2 positional arguments, found 3"},
           {"y = x.transpose(0, 1.5)", "argument 'dim1' must be an integer, found '1.5'"},
           {"y = x.transpose(0, dim0=1)", "argument 'dim0' is given twice"},
           {"y = x.transpose(dim0=0, 1)", "expected another keyword argument"},
           {"y = x.neg(axis=0)", "has no parameter 'axis'"},
           {"x.add_(1, out=y)", "takes no 'out'"},
           {"v = x.sort(0)", "returns a tuple here"},
           {"y, = x.neg()", "does not return a tuple here"},
           {"lambda = x.neg()", "it is a Python keyword"},
           {"int32 = x.neg()", "it is a dtype"},
           {"y = x.__class__", "unknown op '__class__'"},
       }) {
    EXPECT_THAT(line_error(line), HasSubstr(cause)) << line;
  }
}

TEST(Line, RejectsALineThatExceedsTheLimits) {
  EXPECT_THAT(line_error("t = tensor(" + std::string(kMaxLineBytes / 2, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(line_error("x.neg_()" + std::string(kMaxLineBytes, ' ')), HasSubstr("the limit is 100000"));
}

}  // namespace
}  // namespace conform
