#include "engine/ops/spelling.h"

#include <gtest/gtest.h>

#include "engine/program/parser.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

std::string spelled(std::string_view line, Dialect dialect) {
  std::vector<std::string> names;
  const Statement statement = parse_statement(line, names);
  return python_statement(statement, names, dialect);
}

TEST(Spelling, PreservesMethodFunctionAndOperatorSyntax) {
  const std::vector<std::array<std::string, 3>> lines = {
      {"x.sub_(y, alpha=2)", "x.sub_(y, alpha=2)", "x.subtract_(y, alpha=2)"},
      {"mul(x, y, out=z)", "torch.mul(x, y, out=z)", "paddle.multiply(x, y, out=z)"},
      {"z = eq(input=x, other=y)", "z = torch.eq(input=x, other=y)", "z = paddle.equal(x=x, y=y)"},
      {"x.add_(1)", "x.add_(1)", "x.add_(paddle.full([], 1, x.dtype))"},
      {"x *= -inf", "x *= float(\"-inf\")", "x *= float(\"-inf\")"},
      {"z = x.reshape(2, 3)", "z = x.reshape(2, 3)", "z = x.reshape([2, 3])"},
      {"z = x.to(int32)", "z = x.to(torch.int32)", "z = x.astype(paddle.int32)"},
      {"z = x.index_select(1, i)", "z = x.index_select(1, i)", "z = x.index_select(i, 1)"},
      {"z = x.gather(1, i)", "z = x.gather(1, i)", "z = x.take_along_axis(i, 1, broadcast=False)"},
      {"x[1:, ..., None, i] = 5", "x[1:, ..., None, i] = 5", "x[1:, ..., None, i] = 5"},
      {"v, k = x.sort()", "v, k = x.sort()",
       "v, k = paddle.sort(x, -1, False), paddle.argsort(x, -1, False)"},
      {"v, = x.unbind()", "(v,) = x.unbind()", "(v,) = x.unbind()"},
  };
  for (const auto& [line, torch, paddle] : lines) {
    EXPECT_EQ(spelled(line, Dialect::Torch), torch);
    EXPECT_EQ(spelled(line, Dialect::Paddle), paddle);
  }
}

TEST(Spelling, ThrowsForAnOpThatTheFrameworkLacks) {
  EXPECT_THROW(spelled("x.cast_(int32)", Dialect::Torch), Unsupported);
  EXPECT_THROW(spelled("z = x.select(0, 0)", Dialect::Paddle), Unsupported);
}

}  // namespace
}  // namespace conform
