#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/eager/framework.h"
#include "engine/eager/reference.h"
#include "engine/program/program.h"
#include "engine/targets/framework_target.h"
#include "engine/targets/meter.h"

namespace conform {

// Where a compiler's intermediate graphs first give a wrong value.
struct Location {
  std::string stage;
  std::string pass;
  std::string op;      // Empty unless the evidence points to one.
  int statement = -1;  // The index into Case::body of the statement that the op comes from, if known.
};

// A case run twice on one target. At most one of the three reasons is set.
struct Execution {
  Observation eager;
  Observation compiled;

  std::string refusal;      // Static raised one of the target's deliberate errors: the rule's name.
  std::string unsupported;  // The target has no such op, form or dtype; nothing was run.
  std::string failure;      // The harness could not run it, or static fell back to eager.

  // The case is outside what the target promises: the rule's name. A divergence is then `refused`.
  std::string unpromised;

  // The target doesn't promise which results share memory: the rule's name. Aliasing is then not
  // compared.
  std::string unpromised_aliasing;

  std::string traceback;             // Python's, if static raised.
  std::string error_place;           // The compiler's function that raised, unless it is native code.
  std::optional<Location> location;  // With RunOptions::locate.
  bool is_cached = false;            // It is an earlier run's, and has cost no compile.

  // If static raised, and the error says where: the index into Case::body. Otherwise -1.
  int failed_statement = -1;
  // Likewise a guess at the input that the error is about: an index into Case::inputs.
  int failed_input = -1;

  // The user's compiler ran the function, or its graph, as it was given.
  bool ran_unchanged = false;

  // Of a case with Case::race: some runs of the compiled function gave eager mode's very results, and some
  // did not. `compiled` is the one that differs most.
  bool varies = false;

  // If the gradients differ: for each, how far eager mode's own moves as the inputs are disturbed by a
  // rounding.
  std::map<int, Array> spreads;
};

struct RunOptions {
  bool fresh = false;       // In a worker that has run nothing else, with the compiler's graph caches off.
  int patience = 1;         // The time limit is multiplied by this.
  bool eager_only = false;  // Nothing is compiled, and Execution::compiled is NotRun.
  std::string stage;        // One of TargetInfo::stages, to compile with in place of the target's own.
  std::vector<std::string> disabled;  // Of TargetInfo::passes, those to switch off.

  // The target may take shortcuts that change how it compiles. What it then shows needs confirming.
  bool shortcuts = false;

  // With `shortcuts`: the case asks nothing of the compiler's front end (see oracle/verdict/joining.h), so
  // the target may go round it. The text of an error is then not the compiler's own.
  bool plain = false;

  // Run the compiler's intermediate graphs too. The answer is Execution::location, and `compiled` is NotRun.
  bool locate = false;

  // The result of an earlier run of this case with these options will do, unless the case is a race.
  bool cached = false;
};

// A part of a compiler that can be switched off, to see whether a bug goes with it.
struct TargetPass {
  std::string name;
  std::string stage;  // The one of TargetInfo::stages that runs it; empty if the target has no stages.
  bool needs_gradients = false;  // It means something only for a case that has those.
};

struct TargetInfo {
  std::string name;
  Dialect dialect = Dialect::Torch;
  std::string version;      // "paddle 3.3.1"
  std::string environment;  // What the framework's bug template asks for; several lines.
  std::string device = "cpu";
  std::vector<std::string> faults;  // The planted faults that are on.
  std::vector<std::string> stages;  // Ever longer parts of the framework's compiler: "eager", "aot_eager"...
  std::chrono::duration<double> timeout{60};
  std::string stage;  // The target's own, among `stages`.
  std::vector<TargetPass> passes;
  int pack = 1;                  // How many programs are best compiled as one.
  bool skips_front_end = false;  // It makes use of RunOptions::plain.
  bool locates = false;          // It makes use of RunOptions::locate.
  std::string commit;            // Of the framework's build.
  std::string vector_isa;        // "avx512" or "none"; empty if the target generates no code for the CPU.
  std::vector<std::string> warnings;  // What the target can't test, or can't do quickly, as it is installed.

  Scope scope;                                           // A case outside it is `unsupported`.
  Constructs constructs;                                 // Those that a campaign generates.
  Constructs unsupported_constructs;                     // A case that has one is `unsupported`.
  std::map<std::string, std::vector<std::string>> vary;  // Of FrameworkTarget::vary, what this build takes.
  std::string baseline;                                  // Its name and version, if there is one.
  std::shared_ptr<const FrameworkTarget> custom;         // Null for a built-in target as it is.
  std::shared_ptr<Framework> framework;  // Its eager mode, while the target lasts. Null for `builtin`.
};

// The case as the engine can best evaluate it for a target. A case that is read needs this before it is
// analysed.
inline Case for_target(Case program, const TargetInfo& target) {
  return with_framework(std::move(program), target.dialect, target.framework);
}

// Null for `builtin`.
const FrameworkTarget* framework_of(const TargetInfo& target);

// A compiler under test. One thread at a time may use it.
class Target {
 public:
  virtual ~Target() = default;
  virtual const TargetInfo& info() const = 0;

  // If there is one, only what it gets right is a divergence.
  virtual Target* baseline() { return nullptr; }

  // `reference` is the engine's result for the case in the target's dialect: Defined, Illegal or Unsupported.
  // A crash or a hang is an observation. Throws TargetError only if no worker can be started.
  Execution run(const Case& program, const Reference& reference, const RunOptions& options);

  // Runs a repro in a fresh worker, and gives its exit status. Nothing if the target can't, or the script
  // hangs.
  virtual std::optional<int> run_script(const std::string& /*script*/) { return std::nullopt; }

  Meter& meter() { return meter_; }

 private:
  virtual Execution execute(const Case& program, const Reference& reference, const RunOptions& options) = 0;

  Meter meter_;
  std::map<std::string, Execution> cache_;
};

struct TargetOptions {
  std::string name = "builtin";
  std::string python = "python3";
  std::string device = "cpu";
  std::chrono::duration<double> timeout{60};  // For each side of one case.
  std::vector<std::string> rule_files;        // More refusal rules, beside the target's own.

  // For builtin.
  Dialect dialect = Dialect::Torch;
  std::vector<std::string> faults;
  std::vector<std::string> disabled_passes;

  std::int64_t memory_mib = 4096;  // The most that a worker may have resident.

  // Asked while a worker is at a run. If it says so, the worker is killed, and the run's failure is
  // kAbandoned.
  std::function<bool()> abandon;

  std::shared_ptr<const FrameworkTarget> custom;  // In place of the built-in target `name`.
  std::shared_ptr<const TargetOptions> baseline;
  Scope scope;  // It narrows the target's own.
};

inline constexpr const char* kAbandoned = "the run was abandoned";

// The target doesn't start. The message ends with the command that mends it.
struct TargetError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr const char* kBuiltin = "builtin";

// The built-in ones, `builtin` first.
std::vector<std::string> target_names();

// Null for `builtin`, and for a name that no target has.
const FrameworkTarget* framework_of(const TargetOptions& options);

// Starts a target, which proves that it really compiles. Throws TargetError, or std::invalid_argument
// for an unknown target, fault or pass, or a malformed rule file.
std::unique_ptr<Target> start_target(const TargetOptions& options);

}  // namespace conform
