#pragma once

#include <span>
#include <string>

#include "engine/program/program.h"

namespace conform {

// Prints a statement as one line of Python for the dialect's framework, which must be imported as `torch` or
// `paddle`. The line uses only that module, `names` and Python's builtins. Throws Unsupported if the
// framework has no such op or form.
//
// Variant::spelling says how the framework's call differs from the record's signature:
//   "equal(x, y)"                 The op and its parameters have different names.
//   "(x, y)"                      Only the parameters have different names.
//   "(x, index, axis=dim)"        `keyword=parameter` passes that parameter of the record here.
//   "(x, *, broadcast=False)"     `keyword=value`, with any other value, passes a constant.
//   "={input}.cast({dtype})"      A Python expression, which is used for both methods and functions.
std::string python_statement(const Statement& statement, std::span<const std::string> names, Dialect dialect);

// The Python function for a custom op is named with this prefix and the op's name.
inline constexpr const char* kCustomOpPrefix = "custom_";

// Defines a custom op that has transforms, as Python functions that are each followed by two blank lines.
// `names` stands for the names of the op's function.
std::string python_transformed(const CustomOp& op, std::span<const std::string> names, Dialect dialect);

}  // namespace conform
