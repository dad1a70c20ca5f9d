#include "cli/commands.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "reports/op_list.h"

namespace conform {

Exit ops_command(Flags& flags) {
  TargetFlags target_flags;
  flags.text(
      "target", "NAME", target_flags.name,
      "List all the tensor ops of this target's framework instead: those that the reference engine "
      "models, unmodelled ones that are tested all the same, and those that are left out, with the reason.");
  target_flags.declare_python(flags);
  flags.parse();
  const TargetOptions options = target_flags.resolve();
  const std::unique_ptr<Target> target = start_target(options);
  say(target->info().framework ? framework_op_list(target->info().framework->ops(), options.dialect)
                               : op_list());
  return Exit::Clean;
}

}  // namespace conform
