#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"

namespace conform {

// Of the functions that `cond` and `while_loop` are given.
inline constexpr std::string_view kBlockPrefix = "block_";

struct PythonLines {
  std::vector<std::string> texts;  // Indented by their blocks alone.
  std::vector<int> statements;     // For each, the statement that it is, or that its block starts with.
};

// Statements with their blocks, as a framework spells them. `given` has values before them, and `needed` is
// used after them. Throws Unsupported if the framework lacks one of the ops.
PythonLines python_lines(std::span<const Statement> statements, const std::vector<NameId>& given,
                         const std::vector<NameId>& needed, std::span<const std::string> names,
                         Dialect dialect);

}  // namespace conform
