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

// Everything that determines what a target compiles and how. Targets that are equal in this behave the same.
auto compiler_setup_of(const FrameworkTarget& target, const std::string& python) {
  return std::tuple(python, target.own.compile, target.own.backend, target.helper, target.modules,
                    target.path, target.options, target.adapter, target.environment);
}

}  // namespace

void TargetFlags::declare_python(Flags& flags) {
  flags.text("python", "EXE", python,
             "The Python interpreter in which the framework is installed. The default is the first of: the "
             "one that a target file names, $CONFORM_PYTHON, the one of the venv or conda environment that "
             "conform-diff is installed in, and python3.");
}

void TargetFlags::declare_device(Flags& flags) {
  flags.text("device", "NAME", device, "The device for the framework's tensors: cpu (the default) or cuda.");
}

void TargetFlags::declare_compiler(Flags& flags) {
  flags.text("backend", "MODULE:NAME", backend,
             "Test torch.compile with your own backend: the function NAME in MODULE, or just the NAME under "
             "which a backend is registered. Without --target, the other settings are those of torch-aot.");
  const auto add_option = [this](const std::string& word) {
    const auto [key, value] = parse_option(word);
    compiler_options[key] = value;
  };
  flags.option("option", "KEY=VALUE",
               "Set an option of the compiler, such as max_fusion_size=2 for Inductor. Can be repeated.",
               add_option, Flags::Count::Repeatable);
}

void TargetFlags::declare_framework(Flags& flags) {
  constexpr std::uint64_t kLeastMemory = 512;
  constexpr std::uint64_t kMostMemory = 1 << 24;
  flags.text("target", "NAME", name,
             "The compiler to test: " + join(target_names()) +
                 ", or your own target file FILE.json. For a case, the default is the target that it names, "
                 "or else the only target that it has a record for. Otherwise it is builtin.");
  declare_compiler(flags);
  declare_device(flags);
  flags.duration("timeout", timeout,
                 "The time limit for the eager run of one case on a framework, and again for its compiled "
                 "run. The default is 60s.");
  flags.integer("memory", memory_mib, kLeastMemory, kMostMemory,
                "The limit on a worker process's resident memory in MiB, including the framework. The "
                "default is 4096.");
  flags.list("rules", "FILE", rule_files,
             "A JSON file with more errors that the compiler raises on purpose. A program that gets one of "
             "them counts as refused, not as a bug.");
}

void TargetFlags::declare(Flags& flags) {
  declare_framework(flags);
  flags.text("baseline", "TARGET", baseline,
             "Report a divergence only if this other target gets the program right. With --baseline "
             "torch-aot, for example, your backend is not blamed for the bugs of Dynamo and AOTAutograd.");
  declare_python(flags);
  flags.list(
      "fault", "NAME", faults,
      "Switch on a planted fault (a deliberate bug) of the builtin compiler, instead of those that the case "
      "names. `conform-diff targets` lists the faults. Without --target, this selects builtin.");
  flags.toggle("no-faults", no_faults, "Run on builtin without the planted faults that the case names.");
  declare_dialect(flags, dialect,
                  "Which framework's eager semantics builtin follows: torch or paddle. The default is the "
                  "case's dialect, or else that of the case's target, or else torch.");
  flags.list("disable-pass", "NAME", disabled_passes,
             "Skip a pass of the builtin compiler. `conform-diff targets` lists the passes. Without "
             "--target, this selects builtin.");
}

std::string TargetFlags::choose_name(const Case& program) const {
  if (!name.empty()) return name;
  // --fault selects builtin, so that a finding from a framework can be tried against a simulated bug.
  if (!faults.empty() || !disabled_passes.empty()) return kBuiltin;
  if (!program.target.empty()) return program.target;
  if (!program.faults.empty()) return kBuiltin;
  std::vector<std::string> recorded;
  recorded.reserve(program.known.size());
  for (const auto& entry : program.known) recorded.push_back(entry.first);
  if (recorded.size() == 1) return recorded[0];
  if (!recorded.empty())
    throw UsageError(fmt::format("the case has records for {}: choose one with --target", join(recorded)));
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

// Returns nothing for builtin. Only the command line can name a target file or a backend module: a case file
// must not be able to make us load code.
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
    throw UsageError(fmt::format("--baseline: {} is a {} target, but {} is a {} target", other.name,
                                 to_string(other.dialect), target.name, to_string(target.dialect)));
  }
  TargetOptions options = options_for(other, other.python.empty() ? target.python : other.python);
  if (compiler_setup_of(other, interpreter_of(options.python)) ==
      compiler_setup_of(*framework_of(target), interpreter_of(target.python))) {
    throw UsageError(
        "--baseline: it is the target itself, so nothing could be found; for another build, name a target "
        "file with the key 'python'");
  }
  // The user's rules describe their own compiler. Applied to the baseline, they would only hide divergences.
  options.rule_files.clear();
  return options;
}

TargetOptions TargetFlags::resolve(const Case& program) const {
  const std::optional<FrameworkTarget> target = choose_framework(program);
  if (no_faults && !faults.empty()) throw UsageError("--fault and --no-faults exclude each other");
  if (!target) return resolve_builtin(program);
  if (!faults.empty() || !disabled_passes.empty()) {
    throw UsageError(
        fmt::format("--fault and --disable-pass apply only to builtin, not to {}", target->name));
  }
  if (dialect && *dialect != target->dialect) {
    throw UsageError(fmt::format("--dialect {} applies only to builtin; {} always has the dialect {}",
                                 to_string(*dialect), target->name, to_string(target->dialect)));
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
