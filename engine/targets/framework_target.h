#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/scope.h"
#include "engine/program/constructs.h"
#include "engine/targets/rules.h"

namespace conform {

// One way to compile a function. docs/target-files.md explains the placeholders.
struct Stage {
  std::string name;
  std::string backend;  // "inductor", or "module:name".
  std::string compile;  // Python expressions for the compiled form of `f`.
  std::string compile_dynamic;
  bool is_users = false;  // It runs code that a user has named.
};

// How a pass is switched off.
struct PassSwitch {
  std::string name;
  std::string stage;
  std::string settings;  // JSON text, for the worker.
  Options options;
  bool needs_gradients = false;
};

// A target that runs in a Python worker, as its files describe it. The worker and repro.py both take their
// compile step from here, so a script does what the worker did.
struct FrameworkTarget {
  std::string name;
  std::string description;
  Dialect dialect = Dialect::Torch;
  std::string compiler;  // What a bug report calls it.
  std::string adapter;   // A module of python/conform_worker/adapters.
  std::string python;    // The interpreter, if a file names one.

  Stage own;
  std::vector<Stage> stages;  // Ever longer parts of the compiler, `own` among them; or none.
  std::string helper;         // Definitions that the compile steps need, each followed by two blank lines.
  std::string dynamic_helper;
  std::vector<std::string> modules;  // The user's, to import.
  std::vector<std::string> path;     // The folders that hold them.

  Options options;
  std::string set_options;  // A statement, for a compiler whose options are global.
  std::map<std::string, std::vector<std::string>> vary;  // The values that an option may be given, as JSON.

  std::map<std::string, std::string> environment;  // Set before the import.
  std::vector<PassSwitch> switches;
  std::vector<std::string> shortcuts;
  std::vector<std::string> models;  // The planted faults that model bugs which it is known to have.
  Rules rules;
  Scope scope;
  std::optional<Constructs> constructs;  // Those that it can compile, if a file says so.
  int cold_seconds = 30;                 // More than the first compile in a new process takes.
  int pack = 1;                          // TargetInfo::pack.

  std::string base;      // The built-in target that it is, or extends; if any.
  Words lineage;         // Its name, and those of the targets that it extends.
  Options flag_options;  // Of `options`, those from the command line.
  std::string flags;     // What names it on a command line; empty for a built-in target as it is.

  // What the user's files and flags have added to a built-in target, as JSON text. See `restore_target`.
  std::vector<std::string> additions;

  bool runs_users_code() const { return own.is_users || !modules.empty(); }
  bool takes_options() const;
  const Stage& stage(std::string_view wanted) const;  // Its own, if it has none of that name.
};

// A case is data from strangers, and an option can name a program to run. So this throws CaseError unless
// each of the case's options is one that the user has set, or one that the target varies.
void check_options(const Case& program, const FrameworkTarget& target);

// Throws std::invalid_argument unless the text has the form of a device: "cpu", "cuda", "cuda:1".
void check_device(std::string_view device);

}  // namespace conform
