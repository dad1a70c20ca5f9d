#include <algorithm>

#include "engine/ops/families/families.h"

// Alternative names for ops. A framework gives each its own entry point, which a compiler may handle
// differently.
namespace conform {

std::vector<Op> alias_ops(const std::vector<Op>& ops) {
  struct Alias {
    std::string_view name;
    std::string_view of;
    bool in_torch = true;
    std::string_view paddle;  // The spelling in Paddle, or empty if Paddle lacks this alias.
    Quirks paddle_quirks = 0;
  };
  static constexpr std::array<Alias, 31> kAliases = {{
      {"absolute", "abs"},
      {"arccos", "acos"},
      {"arccosh", "acosh"},
      {"arcsin", "asin"},
      {"arcsinh", "asinh"},
      {"arctan", "atan"},
      {"arctan2", "atan2"},
      {"arctanh", "atanh"},
      {"fix", "trunc"},
      {"negative", "neg"},
      {"true_divide", "div"},
      {"swapdims", "transpose"},
      {"max", "maximum"},
      {"min", "minimum"},
      {"greater", "gt"},
      {"less", "lt", true, "(x, y)", kOutOfPlaceRewriteFails},
      {"greater_equal", "ge", true, "(x, y)"},
      {"less_equal", "le", true, "(x, y)"},
      {"not_equal", "ne", true, "(x, y)"},
      {"multiply", "mul", true, "(x, y)"},
      {"divide", "div", true, "(x, y)"},
      {"subtract", "sub", true, "(x, y, *, alpha)"},
      {"clip", "clamp", true, "(x, min, max)"},
      {"moveaxis", "movedim", true, "(x, source, destination)"},
      {"concat", "cat", true, "(x, axis)"},
      {"equal", "eq", false, "(x, y)"},
      {"greater_than", "gt", false, "(x, y)"},
      {"less_than", "lt", false, "(x, y)"},
      {"mod", "remainder", false, "(x, y)"},
      {"floor_mod", "remainder", false, "(x, y)"},
      {"bitwise_invert", "bitwise_not", false, "(x)"},

  }};
  std::vector<Op> aliases;
  for (const Alias& alias : kAliases) {
    Op& op = aliases.emplace_back(*std::ranges::find(ops, alias.of, &Op::name));
    op.name = alias.name;
    op.alias_of = alias.of;
    op.symbol = {};
    op.torch.calls &= alias.in_torch ? kEveryForm : 0;
    op.paddle.calls &= alias.paddle.empty() ? 0 : alias.in_torch ? kEveryForm : kByName | kInPlace;
    op.paddle.spelling = alias.paddle;
    op.paddle.quirks |= alias.paddle_quirks;
  }
  return aliases;
}

}  // namespace conform
