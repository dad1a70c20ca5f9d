#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "engine/targets/target.h"

namespace conform {

inline constexpr const char* kBuiltin = "builtin";

std::vector<std::string> target_names();
const TargetEntry* find_target(const std::string& name);  // Null if there is none.

// The flags that choose a target and set it up.
struct TargetFlags {
  std::string name;
  std::string python;
  std::string device = "cpu";
  std::optional<Seconds> timeout;
  std::vector<std::string> rule_files;
  std::optional<Dialect> dialect;
  std::vector<std::string> faults;
  bool no_faults = false;
  std::vector<std::string> disabled_passes;
  std::int64_t memory_mib = TargetOptions().memory_mib;

  void declare(Flags& flags);
  void declare_framework(Flags& flags);  // All but --python and those of builtin.
  void declare_python(Flags& flags);
  void declare_device(Flags& flags);

  // Throws what `resolve` would throw whatever the case.
  void check() const;

  // The flags, with the case's keys as their defaults. Throws std::invalid_argument for an unknown target,
  // and for flags that the target doesn't take.
  TargetOptions resolve(const Case& program = {}) const;

  // The same for the case at `path`. What only the case's keys make wrong is a CaseError.
  TargetOptions resolve_for(const Case& program, const std::string& path) const;

 private:
  std::string choose_name(const Case& program) const;
};

void declare_dialect(Flags& flags, std::optional<Dialect>& dialect, std::string help);

// The case's own dialect, or else its target's, or else torch.
Dialect dialect_of(const Case& program);

// Sets the case's keys so that it replays on this target without flags.
void pin_target(Case& program, const TargetOptions& options);

}  // namespace conform
