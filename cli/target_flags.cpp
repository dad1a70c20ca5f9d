#include "cli/target_flags.h"

#include <fmt/core.h>

#include "cli/installation.h"
#include "engine/compiler/compiler.h"
#include "engine/program/case_file.h"
#include "engine/program/options.h"
#include "engine/support/json_reading.h"
#include "engine/support/messages.h"
#include "engine/targets/target_file.h"

namespace conform {

namespace {

FrameworkTarget named_on_command_line(const std::string& word) {
  if (is_target_file(word)) return read_target_file(word);
  if (const FrameworkTarget* target = find_framework_target(word)) return *target;
  throw UsageError(unknown("target", word, target_names()));
}

// All that decides what it compiles, and how.
auto essence_of(const FrameworkTarget& target, const std::string& python) {
  return std::tuple(python, target.own.compile, target.own.backend, target.helper, target.modules,
                    target.path, target.options, target.environment);
}

}  // namespace

void TargetFlags::declare_python(Flags& flags) {
  flags.text("python", "EXE", python,
             "the interpreter that has the framework (default: $CONFORM_PYTHON, else that of the venv that "
             "conform-diff is in, else python3)");
}

void TargetFlags::declare_device(Flags& flags) {
  flags.text("device", "NAME", device, "where the framework keeps tensors: cpu (default), cuda");
}

void TargetFlags::declare_compiler(Flags& flags) {
  flags.text("backend", "MODULE:NAME", backend,
             "torch.compile with this backend, or with one that is registered by NAME");
  const auto add_option = [this](const std::string& word) {
    const auto [key, value] = parse_option(word);
    compiler_options[key] = value;
  };
  flags.option("option", "KEY=VALUE", "an option of the compiler; repeatable", add_option,
               Flags::Count::Repeatable);
}

void TargetFlags::declare_framework(Flags& flags) {
  constexpr std::uint64_t kLeastMemory = 512;
  constexpr std::uint64_t kMostMemory = 1 << 24;
  flags.text("target", "NAME", name,
             join(target_names()) + ", or a target file FILE.json (default: the case's, else builtin)");
  declare_compiler(flags);
  declare_device(flags);
  flags.duration("timeout", timeout, "limit for each side of one case on a framework (default: 60s)");
  flags.integer("memory", memory_mib, kLeastMemory, kMostMemory,
                "MiB that a worker may have resident (default: 4096)");
  flags.list("rules", "FILE", rule_files, "more of a framework's deliberate refusals");
}

void TargetFlags::declare(Flags& flags) {
  declare_framework(flags);
  flags.text("baseline", "TARGET", baseline, "only what this other target gets right is a divergence");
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

bool TargetFlags::name_a_target() const {
  return !name.empty() || !backend.empty() || !faults.empty() || !disabled_passes.empty();
}

void TargetFlags::check() const {
  if (name_a_target()) resolve();
}

// Nothing for builtin. What a case names is never a file or a module.
std::optional<FrameworkTarget> TargetFlags::choose_framework(const Case& program) const {
  std::optional<FrameworkTarget> target;
  if (!name.empty() && name != kBuiltin) {
    target = named_on_command_line(name);
  } else if (const std::string chosen = backend.empty() ? choose_name(program) : kBuiltin;
             chosen != kBuiltin) {
    if (find_framework_target(chosen) == nullptr) {
      throw UsageError(unknown("target", chosen, target_names()) +
                       "; name one of your own with --target FILE.json or --backend");
    }
    target = *find_framework_target(chosen);
  }
  if (!backend.empty() && name != kBuiltin)
    target = at_place("--backend", [&] { return with_backend(target ? &*target : nullptr, backend); });
  if (!target) return target;
  return at_place("--option", [&] { return with_options(std::move(*target), compiler_options); });
}

TargetOptions TargetFlags::options_for(FrameworkTarget target, const std::string& interpreter) const {
  TargetOptions options{.name = target.name,
                        .python = interpreter,
                        .device = device,
                        .rule_files = rule_files,
                        .dialect = target.dialect,
                        .memory_mib = memory_mib};
  if (timeout) options.timeout = *timeout;
  if (!target.additions.empty()) options.custom = std::make_shared<const FrameworkTarget>(std::move(target));
  return options;
}

TargetOptions TargetFlags::resolve_builtin(const Case& program) const {
  if (!backend.empty() || !compiler_options.empty() || !baseline.empty()) {
    throw UsageError(
        fmt::format("{} is for a framework: name one with --target", !backend.empty()    ? "--backend"
                                                                     : !baseline.empty() ? "--baseline"
                                                                                         : "--option"));
  }
  if (device != "cpu") throw UsageError(fmt::format("builtin has no device {}", quote(device)));
  TargetOptions options{.dialect = dialect.value_or(dialect_of(program)),
                        .faults = faults.empty() && !no_faults ? program.faults : faults,
                        .disabled_passes = disabled_passes,
                        .scope = scope};
  if (timeout) options.timeout = *timeout;
  const Compiler checks_names({options.dialect, options.faults, options.disabled_passes});
  return options;
}

TargetOptions TargetFlags::resolve_baseline(const TargetOptions& target) const {
  if (baseline == kBuiltin)
    throw UsageError("--baseline: expected a target of the same framework, found builtin");
  const FrameworkTarget other = at_place("--baseline", [&] { return named_on_command_line(baseline); });
  if (other.dialect != target.dialect) {
    throw UsageError(fmt::format("--baseline: {} is of {}, and {} of {}", other.name,
                                 to_string(other.dialect), target.name, to_string(target.dialect)));
  }
  TargetOptions options = options_for(other, other.python.empty() ? target.python : other.python);
  if (essence_of(other, interpreter_of(options.python)) ==
      essence_of(*framework_of(target), interpreter_of(target.python))) {
    throw UsageError(
        "--baseline: it is the target itself, so nothing could be found; for another build, name a target "
        "file with the key 'python'");
  }
  options.rule_files.clear();  // A refusal of the user's would only make more be inherited.
  return options;
}

TargetOptions TargetFlags::resolve(const Case& program) const {
  const std::optional<FrameworkTarget> target = choose_framework(program);
  if (no_faults && !faults.empty()) throw UsageError("--fault and --no-faults exclude each other");
  if (!target) return resolve_builtin(program);
  if (!faults.empty() || !disabled_passes.empty()) {
    throw UsageError(fmt::format("--fault and --disable-pass go with builtin, not with {}", target->name));
  }
  if (dialect && *dialect != target->dialect) {
    throw UsageError(fmt::format("--dialect {} goes with builtin; {} brings its own, {}", to_string(*dialect),
                                 target->name, to_string(target->dialect)));
  }
  check_options(program, *target);
  TargetOptions options = options_for(*target, !python.empty()           ? python
                                               : !target->python.empty() ? target->python
                                                                         : default_python());
  options.scope = scope;
  if (!baseline.empty()) options.baseline = std::make_shared<const TargetOptions>(resolve_baseline(options));
  return options;
}

TargetOptions TargetFlags::resolve_for(const Case& program, const std::string& path) const {
  check();
  try {
    return at_place(path, [&] { return resolve(program); });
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
  const FrameworkTarget* entry = find_framework_target(
      program.target.empty() && program.known.size() == 1 ? program.known.begin()->first : program.target);
  return program.dialect.value_or(entry == nullptr ? Dialect::Torch : entry->dialect);
}

TargetInfo info_before_start(const TargetOptions& options) {
  return {.name = options.name,
          .dialect = options.dialect,
          .device = options.device,
          .faults = options.faults,
          .timeout = options.timeout,
          .custom = options.custom};
}

}  // namespace conform
