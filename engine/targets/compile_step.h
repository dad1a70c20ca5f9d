#pragma once

#include <string>
#include <string_view>

#include "engine/support/json.h"
#include "engine/targets/framework_target.h"

namespace conform {

// How a target compiles a case's function `f`, as Python for a worker and for repro.py.
struct CompileStep {
  std::string imports;      // Lines that import the user's modules.
  std::string helpers;      // Definitions, each followed by two blank lines.
  std::string set_options;  // A statement, or nothing.
  std::string expression;
};

// An empty `stage` is the target's own. `overrides` go before any other options.
CompileStep compile_step(const FrameworkTarget& target, const Case& program, std::string_view stage = {},
                         const Options& overrides = {});

// The options that a stage compiles the case with.
Options options_on(const Stage& stage, const FrameworkTarget& target, const Case& program);

// A Python literal of any value, or text.
std::string python_value(const Json& value);
std::string python_string(const std::string& text);

}  // namespace conform
