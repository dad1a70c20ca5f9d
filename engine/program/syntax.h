#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// One op of a line as it is written, before the op table is consulted.
struct WrittenCall {
  std::vector<NameId> results;
  bool unpacks = false;  // `a, b = ...` or `a, = ...`

  Spelling spelling = Spelling::Function;
  std::string callee;           // "add_", "F.gelu", "T", "getitem"; an operator's symbol, without any "=".
  bool augmented = false;       // `x += y`
  std::vector<Arg> positional;  // A receiver comes first.
  std::vector<std::pair<std::string, Arg>> keywords;
  std::string pick;    // See UnmodelledOp::pick.
  std::string lambda;  // For `register_hook`: the body of its lambda, whose parameter is kHookParameter.
};

struct Line {
  // The block that the line opens, if any. The first `header_calls` of `calls` compute the header's
  // arguments, and the remaining calls are inside the block.
  std::optional<Clause> clause;
  std::size_t header_calls = 0;
  bool continues_block = false;  // `else`, `elif` or `except`.
  bool is_pass = false;

  std::vector<WrittenCall> calls;  // In Python's evaluation order. A nested call gets a temporary name.
  bool is_return = false;
  std::vector<NameId> returns;
};

struct LineOptions {
  int format = 1;
  // Whether a call is known to return one tensor. If so, a following `[0]` indexes that tensor. If not, it
  // selects from a tuple and becomes the call's `pick`.
  std::function<bool(const WrittenCall&)> gives_tensor;
};

// Parses one line. New names are added to `names`. Throws CaseError without a location.
Line read_line(std::string_view text, std::vector<std::string>& names, const LineOptions& options);

// Appended to an error about syntax that format 1 does not support.
inline constexpr const char* kTryFormat2 = R"(, or set "format": 2)";

}  // namespace conform
