#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "engine/targets/target.h"

namespace conform {

inline constexpr std::uint64_t kMostJobs = 1024;

// The help for --strides, which several commands have.
inline constexpr const char* kStridesHelp =
    "Also compare the strides of the outputs, which are ignored by default.";

// The help for --eager-only in `run` and `fuzz`.
inline constexpr const char* kEagerOnlyHelp =
    "Compile nothing, and only compare conform-diff's reference engine with the target's eager mode. This "
    "tests conform-diff itself.";

// The flags that choose a target and set it up.
struct TargetFlags {
  std::string name;  // A target's name, or the path of a target file.
  std::string backend;
  Options compiler_options;
  std::string baseline;
  std::string python;
  std::string device = "cpu";
  std::optional<Seconds> timeout;
  std::vector<std::string> rule_files;
  std::optional<Dialect> dialect;
  std::vector<std::string> faults;
  bool no_faults = false;
  std::vector<std::string> disabled_passes;
  Scope scope;
  std::int64_t memory_mib = TargetOptions().memory_mib;

  void declare(Flags& flags);
  void declare_framework(Flags& flags);  // All but --python, --baseline and those of builtin.
  void declare_compiler(Flags& flags);   // --backend and --option.
  void declare_python(Flags& flags);
  void declare_device(Flags& flags);

  // Whether the flags alone decide the target, so that no case can change it.
  bool name_a_target() const;

  // Validates the flags without a case. Throws the errors of `resolve` that don't depend on the case.
  void check() const;

  // The target's options, from the flags, with the case's keys as defaults. Throws std::invalid_argument for
  // an unknown target, and for flags that don't apply to the target.
  TargetOptions resolve(const Case& program = {}) const;

  // Like `resolve`, for the case at `path`. An error that is due to the case's keys is thrown as a CaseError.
  TargetOptions resolve_for(const Case& program, const std::string& path) const;

 private:
  std::string choose_name(const Case& program) const;
  std::optional<FrameworkTarget> choose_framework(const Case& program) const;
  TargetOptions options_for(FrameworkTarget target, const std::string& interpreter) const;
  TargetOptions resolve_builtin(const Case& program) const;
  TargetOptions resolve_baseline(const TargetOptions& target) const;
};

void declare_dialect(Flags& flags, std::optional<Dialect>& dialect, std::string help);

// The case's own dialect, or else its target's, or else torch.
Dialect dialect_of(const Case& program);

// What is known of a target that has not been started.
TargetInfo info_before_start(const TargetOptions& options);

}  // namespace conform
