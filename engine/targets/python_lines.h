#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// The prefix of the names of the functions that are passed to `cond` and `while_loop`.
inline constexpr std::string_view kBlockPrefix = "block_";

// Where the Python code is going to run.
struct Platform {
  Dialect dialect = Dialect::Torch;
  std::string_view device = "cpu";
};

struct PythonLines {
  std::vector<std::string> texts;  // Indented only for their own blocks.
  std::vector<int> statements;     // For each line, the index of its statement or of its block's first one.
};

// Prints statements and their blocks in a framework's syntax. The `given` names are defined before them, and
// the `needed` names are used after them. Throws Unsupported if the framework lacks one of the ops.
PythonLines python_lines(std::span<const Statement> statements, const std::vector<NameId>& given,
                         const std::vector<NameId>& needed, std::span<const std::string> names,
                         Platform platform);

// The header of a block in which autocast uses that dtype, or is off if there is none. Throws Unsupported.
std::string python_autocast(std::optional<DType> dtype, Platform platform);

}  // namespace conform
