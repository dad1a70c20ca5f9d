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
  std::string pick;  // As in CalledOp.
};

struct Line {
  // The block that it opens, whose condition the first `header_calls` work out. What else it holds is inside.
  std::optional<Clause> clause;
  std::size_t header_calls = 0;
  bool follows_if = false;  // `else` or `elif`.
  bool is_pass = false;

  std::vector<WrittenCall> calls;  // In the order in which Python makes them. A nested one gets a new name.
  bool is_return = false;
  std::vector<NameId> returns;
};

struct LineOptions {
  int format = 1;
  // Whether a call is known to give one tensor, which `[0]` then indexes. Otherwise that is its `pick`.
  std::function<bool(const WrittenCall&)> gives_tensor;
};

// New names are added to `names`. Throws CaseError with the cause alone.
Line read_line(std::string_view text, std::vector<std::string>& names, const LineOptions& options);

// The end of a message about what a line of format 1 can't hold.
inline constexpr const char* kTryFormat2 = R"(, or set "format": 2)";

}  // namespace conform
