#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/program/program.h"
#include "engine/targets/framework_target.h"
#include "engine/targets/python_lines.h"
#include "engine/tensor/data_rule.h"

namespace conform {

// The pieces of a case as Python, for a worker and for repro.py. All of it is printed from the parsed case.
struct PythonSource {
  // Case::names, after renaming any that is a Python keyword or would shadow a name in the surrounding
  // script.
  std::vector<std::string> names;
  std::string function;            // "def f(x, y):\n    ...\n", after the custom ops that the case calls.
  std::vector<int> statements;     // For each line of its body, the index into Case::body, or -1.
  std::vector<std::string> setup;  // Lines, not indented.
  std::vector<std::string>
      between;  // Likewise. They run in the scope of the setup, just before the last call.
  // The framework's settings that the case needs while it is compiled: "module:name", and a JSON value.
  Options settings;
  bool has_call = false;  // Whether `callers` defines `call`.

  // Definitions of those of these that the case needs, each followed by two blank lines:
  //   call(fn, ARGS)       puts the state in its places, and calls the function, perhaps under autocast
  //   catching(fn, number) a context for that warm-up call, if the caller catches errors
  //   after(result, HELD)  the lines of `after`
  //   backward(*tensors)   takes the results, and then ROOTS
  std::string callers;
  std::vector<NameId> held;   // HELD: the caller's tensors that `after` uses.
  std::vector<NameId> roots;  // ROOTS: the arguments, except for leaves and Python numbers.

  std::string list(std::span<const NameId> ids) const;  // "x, y"
};

// Returns PythonSource::names.
std::vector<std::string> python_names(const Case& program);

// An expression for a NumPy array of the rule's elements. It refers to NumPy as `np`.
std::string python_array(const DataRule& rule, const Dims& shape);

// Throws Unsupported if the framework lacks one of the ops, or if its threads can't be set.
PythonSource python_source(const Case& program, Platform platform);

}  // namespace conform
