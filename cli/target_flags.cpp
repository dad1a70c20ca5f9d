#include "cli/target_flags.h"

#include <fmt/core.h>

#include "cli/installation.h"
#include "engine/compiler/compiler.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"

namespace conform {

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const TargetEntry& entry : target_table()) names.push_back(entry.name);
  return names;
}

const TargetEntry* find_target(const std::string& name) {
  for (const TargetEntry& entry : target_table()) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

void TargetFlags::declare_python(Flags& flags) {
  flags.text("python", "EXE", python,
             "the interpreter that has the framework (default: $CONFORM_PYTHON, else that of the venv that "
             "conform-diff is in, else python3)");
}

void TargetFlags::declare_device(Flags& flags) {
  flags.text("device", "NAME", device, "where the framework keeps tensors: cpu (default), cuda");
}

void TargetFlags::declare_framework(Flags& flags) {
  constexpr std::uint64_t kLeastMemory = 512;
  constexpr std::uint64_t kMostMemory = 1 << 24;
  flags.text("target", "NAME", name, join(target_names()) + " (default: the case's, else builtin)");
  declare_device(flags);
  flags.duration("timeout", timeout, "limit for each side of one case on a framework (default: 60s)");
  flags.integer("memory", memory_mib, kLeastMemory, kMostMemory,
                "MiB that a worker may have resident (default: 4096)");
  flags.list("rules", "FILE", rule_files, "more of a framework's deliberate refusals");
}

void TargetFlags::declare(Flags& flags) {
  declare_framework(flags);
  declare_python(flags);
  flags.list("fault", "NAME", faults, "builtin: switch a planted fault on; `targets` lists them");
  flags.toggle("no-faults", no_faults, "builtin: leave the faults that a case names off");
  declare_dialect(flags, dialect, "builtin: whose eager semantics apply, torch (default) or paddle");
  flags.list("disable-pass", "NAME", disabled_passes, "builtin: leave a pass out; `targets` lists them");
}

std::string TargetFlags::choose_name(const Case& program) const {
  if (!name.empty()) return name;
  // Planting a fault asks for builtin: that is how a real finding is tried against a model.
  if (!faults.empty() || !disabled_passes.empty()) return kBuiltin;
  if (!program.target.empty()) return program.target;
  if (!program.faults.empty()) return kBuiltin;
  std::vector<std::string> recorded;
  recorded.reserve(program.known.size());
  for (const auto& entry : program.known) recorded.push_back(entry.first);
  if (recorded.size() == 1) return recorded[0];
  if (!recorded.empty())
    throw UsageError(fmt::format("it has records for {}: choose one with --target", join(recorded)));
  if (!python.empty() || device != "cpu" || !rule_files.empty()) {
    throw UsageError(fmt::format("{} is for a framework, and no target is named: add --target, one of {}",
                                 !python.empty()   ? "--python"
                                 : device != "cpu" ? "--device"
                                                   : "--rules",
                                 join(target_names())));
  }
  return kBuiltin;
}

void TargetFlags::check() const {
  if (!name.empty() || !faults.empty() || !disabled_passes.empty()) resolve();
}

TargetOptions TargetFlags::resolve(const Case& program) const {
  const bool wants_builtin = !faults.empty() || !disabled_passes.empty();
  TargetOptions options{.name = choose_name(program),
                        .python = python.empty() ? default_python() : python,
                        .device = device,
                        .rule_files = rule_files,
                        .disabled_passes = disabled_passes,
                        .memory_mib = memory_mib};
  if (timeout) options.timeout = *timeout;

  const TargetEntry* entry = find_target(options.name);
  if (entry == nullptr) throw UsageError(unknown("target", options.name, target_names()));
  if (no_faults && !faults.empty()) throw UsageError("--fault and --no-faults exclude each other");
  if (options.name == kBuiltin) {
    if (device != "cpu") throw UsageError(fmt::format("builtin has no device {}", quote(device)));
    options.dialect = dialect.value_or(dialect_of(program));
    options.faults = faults.empty() && !no_faults ? program.faults : faults;
    const Compiler checks_names({options.dialect, options.faults, options.disabled_passes});
    return options;
  }
  if (wants_builtin) {
    throw UsageError(fmt::format("--fault and --disable-pass go with builtin, not with {}", options.name));
  }
  if (dialect && *dialect != entry->dialect) {
    throw UsageError(fmt::format("--dialect {} goes with builtin; {} brings its own, {}", to_string(*dialect),
                                 options.name, to_string(entry->dialect)));
  }
  options.dialect = entry->dialect;
  return options;
}

TargetOptions TargetFlags::resolve_for(const Case& program, const std::string& path) const {
  check();
  try {
    return resolve(program);
  } catch (const std::invalid_argument& error) {
    throw CaseError(fmt::format("{}: {}", path, error.what()));
  }
}

void declare_dialect(Flags& flags, std::optional<Dialect>& dialect, std::string help) {
  flags.option("dialect", "NAME", std::move(help), [&dialect](const std::string& word) {
    dialect = parse_dialect(word);
    if (!dialect) throw UsageError(unknown("dialect", word, {"torch", "paddle"}));
  });
}

Dialect dialect_of(const Case& program) {
  const TargetEntry* entry = find_target(
      program.target.empty() && program.known.size() == 1 ? program.known.begin()->first : program.target);
  return program.dialect.value_or(entry == nullptr ? Dialect::Torch : entry->dialect);
}

void pin_target(Case& program, const TargetOptions& options) {
  program.target = options.name;
  program.faults = options.faults;
  program.dialect = options.dialect;
}

}  // namespace conform
