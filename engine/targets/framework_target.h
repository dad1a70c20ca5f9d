#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/scope.h"
#include "engine/program/constructs.h"
#include "engine/targets/rules.h"
#include "engine/targets/tracker.h"

namespace conform {

// One way to compile a function. docs/reference.md explains the placeholders.
struct Stage {
  std::string name;
  std::string backend;  // "inductor", or "module:name".
  std::string compile;  // Python expressions for the compiled form of `f`.
  std::string compile_dynamic;
  bool is_user_supplied = false;  // It runs code that the user supplied.
  bool exports = false;           // `compile` holds the file's `export` expression. See export_step.h.
  std::string helper;             // Definitions that only this stage needs.
};

// Describes how to switch one compiler pass off.
struct PassSwitch {
  std::string name;
  std::string stage;
  std::string settings;  // JSON text, for the worker.
  Options options;
  bool needs_gradients = false;
};

// A supported way to use the compiler differently, which may avoid a bug. `check` tries it as a workaround.
struct CompilerSetting {
  std::string stage;     // It is tried only for a bug in this stage. If empty, it is tried for any bug.
  std::string settings;  // JSON text, as for a PassSwitch.
  Options arguments;     // Keyword arguments for the framework's compile function.
  bool needs_gradients = false;
};

// A target that runs in a Python worker, as described by its target files. The worker and repro.py both take
// their compile step from here, so a repro does exactly what the worker did.
struct FrameworkTarget {
  std::string name;
  std::string description;
  Dialect dialect = Dialect::Torch;
  std::string compiler;  // The compiler's name in bug reports.
  std::string adapter;   // A module of python/conform_worker/adapters.
  std::string python;    // The interpreter, if a file names one.

  Stage own;
  std::vector<Stage> stages;  // Growing prefixes of the compiler's pipeline, including `own`; or empty.
  std::string helper;         // Definitions that the compile steps need, each followed by two blank lines.
  std::string dynamic_helper;
  std::string compile_helper;         // Definitions for the stages that don't export.
  std::vector<std::string> packages;  // The Python distributions that it needs beside the framework.
  std::string setup;                  // The argument of scripts/setup.sh that installs them.
  std::vector<std::string> modules;   // The user's modules to import.
  std::vector<std::string> path;      // The folders that hold them.

  Options options;
  std::string set_options;  // A statement that sets the options, for a compiler whose options are global.
  std::map<std::string, std::vector<std::string>> vary;  // The values to try for each option, as JSON.

  std::map<std::string, std::string> environment;  // Set before the framework is imported.
  std::vector<PassSwitch> switches;
  std::vector<CompilerSetting> workarounds;
  std::vector<Tracker> trackers;
  // If set, the target describes the scripts that pass these arguments to the framework's compile function.
  std::optional<Options> script_arguments;
  std::vector<std::string> fast_paths;
  std::vector<std::string> simulated_bugs;  // The planted faults that simulate this target's known bugs.
  Rules rules;
  Scope scope;
  std::optional<Constructs> constructs;  // The constructs that it can compile, if a file lists them.
  int cold_seconds = 30;                 // An upper bound on the time of the first compile in a new process.
  bool generates_code = false;           // It writes kernels, so campaigns include programs that stress that.
  int pack = 1;                          // See TargetInfo::pack.

  std::string base;      // The built-in target that this one is or extends, if any.
  Words lineage;         // Its name, and those of the targets that it extends.
  Options flag_options;  // The part of `options` that came from the command line.
  std::string flags;     // The command-line flags that select it; empty for an unchanged built-in target.

  // What the user's files and flags have added to a built-in target, as JSON text. See `restore_target`.
  std::vector<std::string> additions;

  bool runs_users_code() const { return own.is_user_supplied || !modules.empty(); }
  bool takes_options() const;
  const Stage& stage(std::string_view wanted) const;            // Returns `own` if no stage has that name.
  const Tracker& tracker(const std::string& stage_name) const;  // The last that covers the stage.
};

// Throws CaseError unless each of the case's options is one that the user has set or that the target varies.
// A case file is untrusted, and an option can name a program to run.
void check_options(const Case& program, const FrameworkTarget& target);

// Throws std::invalid_argument unless the text has the form of a device: "cpu", "cuda", "cuda:1".
void check_device(std::string_view device);

}  // namespace conform
