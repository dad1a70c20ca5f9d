#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "engine/targets/target.h"

namespace conform {

// The flags that choose a target and set it up.
struct TargetFlags {
  std::string name;  // Or a file.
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

  // Whether the flags choose the target, whatever the case.
  bool name_a_target() const;

  // Throws what `resolve` would throw whatever the case.
  void check() const;

  // The flags, with the case's keys as their defaults. Throws std::invalid_argument for an unknown target,
  // and for flags that the target doesn't take.
  TargetOptions resolve(const Case& program = {}) const;

  // The same for the case at `path`. What only the case's keys make wrong is a CaseError.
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
