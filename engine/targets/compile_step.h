#pragma once

#include <string>
#include <string_view>

#include "engine/support/json.h"
#include "engine/targets/framework_target.h"

namespace conform {

// The Python code with which a target compiles a case's function `f`. A worker and repro.py both use it.
struct CompileStep {
  std::string imports;      // Lines that import the user's modules.
  std::string helpers;      // Definitions, each followed by two blank lines.
  std::string set_options;  // A statement, or empty.
  std::string expression;
  bool exports = false;  // The model holds the case's state, so `f` must take that as ordinary arguments.
};

// An empty `stage` means the target's own stage. `overrides` take precedence over all other options.
CompileStep compile_step(const FrameworkTarget& target, const Case& program, std::string_view stage = {},
                         const Options& overrides = {});

// The options that a stage compiles the case with.
Options options_on(const Stage& stage, const FrameworkTarget& target, const Case& program);

// Whether the case is compiled to CUDA graphs. Its calls must then be repeated, since the first only warms
// up, the second records a graph, and the later ones replay it.
bool uses_cuda_graphs(const FrameworkTarget& target, const Case& program);

// These return a JSON value or a string as a Python literal.
std::string python_value(const Json& value);
std::string python_string(const std::string& text);

}  // namespace conform
