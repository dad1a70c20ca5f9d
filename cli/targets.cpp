#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/target_flags.h"
#include "engine/compiler/passes.h"
#include "engine/support/messages.h"
#include "reports/columns.h"

namespace conform {
namespace {

std::string builtin_switches() {
  std::string text =
      "\nPlanted faults of builtin (--fault NAME), each with the real bug that it simulates:\n";
  for (const FaultEntry& fault : fault_table()) {
    text += fmt::format("  {:<20}{}\n  {:<20}{}\n", fault.name, fault.description, "", fault.report_url);
  }
  text += "\nPasses of builtin, in order (--disable-pass NAME):\n";
  for (const Pass& pass : pass_table()) text += fmt::format("  {:<20}{}\n", pass.name, pass.description);
  return text;
}

bool try_target(const TargetOptions& options) {
  constexpr int kNameWidth = 16;
  const FrameworkTarget* framework = framework_of(options);
  say(printable(fmt::format("{:<{}}  {}\n", options.name, kNameWidth - 2,
                            framework != nullptr
                                ? framework->description
                                : "the built-in static compiler, which needs no framework")));
  try {
    const TargetInfo info = start_target(options)->info();
    std::string text = fmt::format("works: {}\n", info.version);
    if (!info.vector_isa.empty()) text += fmt::format("vector instructions: {}\n", info.vector_isa);
    for (const std::string& warning : info.warnings) text += fmt::format("warning: {}\n", warning);
    say(indented(printable(text), kNameWidth));
    return true;
  } catch (const TargetError& error) {
    say(indented(printable(error.what()) + "\n", kNameWidth));
    return false;
  }
}

}  // namespace

Exit targets_command(Flags& flags) {
  TargetFlags target_flags;
  target_flags.declare_python(flags);
  target_flags.declare_device(flags);
  target_flags.declare_compiler(flags);
  std::vector<std::string> named = flags.parse_many("NAME", 0);
  if (named.empty() && !target_flags.backend.empty()) named = {""};

  std::vector<TargetOptions> targets;
  for (const std::string& name : named.empty() ? target_names() : named) {
    TargetFlags own = target_flags;
    own.name = name;
    if (name == kBuiltin && named.empty()) own.device = "cpu";
    targets.push_back(own.resolve());
  }
  bool all_work = true;
  bool builtin = false;
  for (const TargetOptions& options : targets) {
    all_work &= try_target(options);
    builtin |= options.name == kBuiltin;
  }
  if (builtin) say(builtin_switches());
  if (const auto corpus = installed_corpus())
    say(fmt::format("\nKnown bugs: {}\n", printable(corpus->string())));
  return all_work || named.empty() ? Exit::Clean : Exit::NoTarget;
}

}  // namespace conform
