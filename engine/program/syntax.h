#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// A line as it is written, before the op table is consulted. Its views point into the text.
struct Line {
  enum class Kind : std::uint8_t { Blank, Statement, Return };
  Kind kind = Kind::Blank;

  std::vector<NameId> names;  // Assigned, or returned.
  bool unpacks = false;       // `a, b = ...` or `a, = ...`

  Spelling spelling = Spelling::Function;
  std::string_view callee;      // "add_", "T", "getitem"; an operator's symbol, without any "=".
  bool augmented = false;       // `x += y`
  std::vector<Arg> positional;  // A receiver comes first.
  std::vector<std::pair<std::string_view, Arg>> keywords;
};

// New names are added to `names`. Throws CaseError with the cause alone.
Line read_line(std::string_view text, std::vector<std::string>& names);

}  // namespace conform
