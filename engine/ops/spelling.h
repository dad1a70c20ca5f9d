#pragma once

#include <span>
#include <string>

#include "engine/program/program.h"

namespace conform {

// A statement as one line of Python in the dialect's framework, which is imported as `torch` or
// `paddle`. Beside that module and `names`, it uses only the builtin `float`. Throws Unsupported if the
// framework has no such op or form.
//
// A Variant's spelling is one of
//   "equal(x, y)"                      another name and other keywords for the same parameters;
//   "(x, y)"                           the same name;
//   "index_fill(x, index, axis=dim, value, *, flag=True)"
//                                      keyword=parameter reorders, and keyword=anything else is a constant;
//   "={input}.cast({dtype})"           a Python expression, whatever the statement's spelling.
std::string python_statement(const Statement& statement, std::span<const std::string> names, Dialect dialect);

// A custom op is called by its name after this.
inline constexpr const char* kCustomOpPrefix = "custom_";

}  // namespace conform
