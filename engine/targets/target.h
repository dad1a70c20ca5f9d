#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/eager/framework.h"
#include "engine/eager/reference.h"
#include "engine/program/program.h"
#include "engine/targets/framework_target.h"
#include "engine/targets/meter.h"

namespace conform {

// The place where a compiler's intermediate graphs first compute a wrong value.
struct Location {
  std::string stage;
  std::string pass;
  std::string op;      // Empty unless a single op could be identified.
  int statement = -1;  // The index into Case::body of the statement that the op comes from, if known.
};

// The result of running a case on one target, eagerly and compiled. At most one of `refusal`, `unsupported`
// and `failure` is set.
struct Execution {
  Observation eager;
  Observation compiled;

  std::string refusal;      // The rule's name, if the compiler raised one of its deliberate errors.
  std::string unsupported;  // The target has no such op, form or dtype; nothing was run.
  std::string failure;      // The harness could not run the case, or the compiler fell back to eager mode.

  // The rule's name, if the target doesn't promise to match eager mode on this case. A divergence then gets
  // the verdict `refused`.
  std::string unpromised;

  // The rule's name, if the target doesn't promise which results share memory. Aliasing is then not compared.
  std::string unpromised_aliasing;

  std::string traceback;             // The Python traceback, if the compiled run raised.
  std::string error_place;           // The compiler's function that raised, unless it is native code.
  std::optional<Location> location;  // Set only with RunOptions::locate.
  bool is_cached = false;            // This is an earlier run's result, so it cost no compile.

  // The index into Case::body of the statement at which the compiled run raised, or -1 if that is unknown.
  int failed_statement = -1;
  // The index into Case::inputs of the input that the error seems to be about, or -1.
  int failed_input = -1;

  // The user's compiler returned the function or its graph unchanged.
  bool ran_unchanged = false;

  // For a case with Case::race: some runs of the compiled function matched eager mode exactly, and some did
  // not. `compiled` is the run that differs most.
  bool varies = false;

  // Set if the gradients differ. For each input, how much its eager gradient changes when the inputs are
  // perturbed by a rounding error.
  std::map<int, Array> spreads;

  // With Randomness::Free: the tensors whose draws relate otherwise than in eager mode, and what is wrong
  // with each.
  std::map<Observed, std::string> wrong_draws;
  std::set<Observed> undrawn;  // Those that were the same in every run of each side, so no draw affects them.

  // Only with RunOptions::every_stage: a digest of the code that the compiler generated, without its names,
  // paths and comments. It is empty if the compiler generated none, or doesn't show it.
  std::string code;
  // Only with JudgeOptions::reach: whether the baseline generated other code, if that is known.
  std::optional<bool> reached;
};

// Whether a free draw may affect the tensor, in which case two runs needn't give it the same value.
inline bool may_be_drawn(const Case& program, const Execution& execution, Observed tensor) {
  return program.settings.random == Randomness::Free && !execution.undrawn.contains(tensor);
}

struct RunOptions {
  bool fresh = false;       // Use a new worker, with the compiler's graph caches off.
  int timeout_factor = 1;   // The time limit is multiplied by this.
  bool eager_only = false;  // Nothing is compiled, and Execution::compiled is NotRun.
  std::string stage;        // One of TargetInfo::stages, to compile with in place of the target's own.
  std::vector<std::string> disabled;  // The names of the TargetInfo::passes to switch off.
  std::string settings;               // A CompilerSetting::settings to compile with, if any.

  // Lets the target use fast paths, which change how it compiles. A divergence that is found this way has to
  // be confirmed without them.
  bool fast_paths = false;

  // Only with fast paths: the case doesn't need the compiler's front end (see oracle/verdict/joining.h), so
  // the target may bypass it. The text of an error may then differ from what the whole compiler would raise.
  bool bypass_front_end = false;

  // Leaves out the fast paths that skip or change a stage of the compiler, so that two targets that share the
  // stage generate the same code.
  bool every_stage = false;

  // Also run the compiler's intermediate graphs. The result is Execution::location, and `compiled` is NotRun.
  bool locate = false;

  // Allows reusing the result of an earlier run of this case with these options, unless it has Case::race.
  bool cached = false;
};

// A part of a compiler that can be switched off, to see whether a bug disappears.
struct TargetPass {
  std::string name;
  std::string stage;  // The one of TargetInfo::stages that runs it; empty if the target has no stages.
  bool needs_gradients = false;  // It only affects cases that compute gradients.
};

struct TargetInfo {
  std::string name;
  Dialect dialect = Dialect::Torch;
  std::string version;      // "paddle 3.3.1"
  std::string environment;  // What the framework's bug template asks for; several lines.
  std::string device = "cpu";
  std::vector<std::string> faults;  // The planted faults that are on.
  std::vector<std::string> stages;  // Growing prefixes of the compiler's pipeline: "eager", "aot_eager"...
  std::chrono::duration<double> timeout{60};
  std::string stage;  // The target's own stage, which is one of `stages`.
  std::vector<TargetPass> passes;
  int pack = 1;                  // How many programs to compile together as one function.
  bool skips_front_end = false;  // It can bypass the front end; see RunOptions.
  bool locates = false;          // It supports RunOptions::locate.
  std::string commit;            // The commit that the framework was built from.
  std::string vector_isa;        // "avx512" or "none"; empty if the target generates no code for the CPU.
  std::vector<std::string> warnings;  // What this installation can't test, or can only do slowly.

  int registered_patterns = 0;  // How many rewrite patterns the compiler has, if the adapter can list them.
  Words enabled_patterns;       // Those in the passes that it runs with this target's settings and device.

  Rules rules;
  Scope scope;                                           // A case outside it is `unsupported`.
  Constructs constructs;                                 // The constructs that a campaign generates.
  Constructs unsupported_constructs;                     // A case that has one is `unsupported`.
  std::map<std::string, std::vector<std::string>> vary;  // The part of FrameworkTarget::vary that works here.
  std::string baseline;                                  // The baseline target's name and version, if any.
  std::shared_ptr<const FrameworkTarget> custom;         // Null for an unchanged built-in target.
  std::shared_ptr<Framework> framework;  // Its eager mode, open while the target exists. Null for `builtin`.
};

// Attaches the target's framework to the case, so that the engine can evaluate unmodelled ops. Call this on a
// case that was read from a file before analysing it.
inline Case for_target(Case program, const TargetInfo& target) {
  return with_framework(std::move(program), target.dialect, target.framework);
}

// Whether compiled code can be made to draw the same random numbers as eager mode. Paddle has no such
// setting, and its compiler removes unused random ops, which changes the numbers that later ones draw.
inline bool can_pin_draws(const TargetInfo& target) {
  return target.dialect == Dialect::Torch && target.device == "cpu";
}

// Null for `builtin`.
const FrameworkTarget* framework_of(const TargetInfo& target);

// A compiler under test. One thread at a time may use it.
class Target {
 public:
  virtual ~Target() = default;
  virtual const TargetInfo& info() const = 0;

  // If the target has a baseline, a divergence counts only when the baseline gets the case right.
  virtual Target* baseline() { return nullptr; }

  // `reference` is the engine's result for the case in the target's dialect: Defined, Illegal or Unsupported.
  // A crash or a hang is returned as an observation. Throws TargetError only if no worker can be started.
  Execution run(const Case& program, const Reference& reference, const RunOptions& options);

  // Runs a repro script in a new worker and returns its exit status. Returns nullopt if the target can't run
  // scripts, or if the script crashes or hangs.
  virtual std::optional<int> run_script(const std::string& /*script*/) { return std::nullopt; }

  // The rewrite patterns that have fired since the last call.
  virtual Words take_fired_patterns() { return {}; }

  Meter& meter() { return meter_; }

 private:
  virtual Execution execute(const Case& program, const Reference& reference, const RunOptions& options) = 0;

  Meter meter_;
  std::map<std::string, Execution> cache_;
  std::int64_t cached_elements_ = 0;
};

struct TargetOptions {
  std::string name = "builtin";
  std::string python = "python3";
  std::string device = "cpu";
  std::chrono::duration<double> timeout{60};  // For each side of one case.
  std::vector<std::string> rule_files;        // Files with refusal rules to add to the target's own.

  // These three are for the `builtin` target only.
  Dialect dialect = Dialect::Torch;
  std::vector<std::string> faults;
  std::vector<std::string> disabled_passes;

  std::int64_t memory_mib = 4096;  // The limit on a worker's resident memory.

  // Polled while a worker runs a case. If it returns true, the worker is killed and the run's failure is
  // kAbandoned.
  std::function<bool()> abandon;

  std::shared_ptr<const FrameworkTarget> custom;  // If set, it replaces the built-in target `name`.
  std::shared_ptr<const TargetOptions> baseline;
  Scope scope;  // Narrows the target's own scope.
};

inline constexpr const char* kAbandoned = "the run was abandoned";

// The target could not be started. The message ends with advice on how to fix that.
struct TargetError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr const char* kBuiltin = "builtin";

// The names of the built-in targets, with `builtin` first.
std::vector<std::string> target_names();

// Returns null for `builtin` and for an unknown name.
const FrameworkTarget* framework_of(const TargetOptions& options);

// Starts a target and checks that it really compiles. Throws TargetError, or std::invalid_argument for an
// unknown target, fault or pass, or a malformed rule file.
std::unique_ptr<Target> start_target(const TargetOptions& options);

}  // namespace conform
