#include "reports/explain.h"

#include <fmt/core.h>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "oracle/findings/finding.h"
#include "oracle/verdict/status.h"

namespace conform {

Exit explain_command(Flags& flags) {
  bool ignore_known = false;
  TargetFlags target_flags;
  JudgeOptions judging;
  target_flags.declare(flags);
  flags.toggle("ignore-known", ignore_known,
               "Treat a divergence as new, even if the case records it as known.");
  flags.toggle("strides", judging.strides, kStridesHelp);
  const std::string path = case_file_of(flags.parse_one("CASE"));

  Case program = read_case(path);
  const TargetOptions options = target_flags.resolve_for(program, path);
  // Steps that the engine models are shown even if the target then fails to start.
  std::unique_ptr<Target> target =
      has_unmodelled_op_or_dtype(program) || record_of(Construct::Autocast).is_in(program)
          ? start_with_warnings(options)
          : nullptr;
  if (target) program = prepare_for_target(*target, std::move(program), path);
  Reference traced = evaluate(program, options.dialect, {.trace = true});
  if (const std::string about = description_of(program); !about.empty()) say(printable(about + "\n\n"));
  say(printable(explain_steps(program, traced)));

  if (!target) target = start_with_warnings(options);
  Judgement judgement = judge(program, std::move(traced), *target, judging);
  if (judgement.warmup > 0) {
    say(fmt::format("\nThe runs differ after call {}, so the later calls are ignored from here on.\n",
                    judgement.warmup));
    truncate_to_judged_call(program, judgement);
    judgement.reference = evaluate(program, options.dialect, {.trace = true});
  }
  say(printable(
      fmt::format("\non {}: {}", options.name, explain_verdict(program, judgement, options.dialect))));
  const std::optional<std::string> lost =
      ignore_known ? std::nullopt : no_longer_compared(program, judgement, target->info());
  if (lost) warn(path + ": " + *lost);
  if (lost || judgement.verdict == Verdict::Error || judgement.verdict == Verdict::Unsupported)
    return Exit::BadInput;
  if (judgement.verdict != Verdict::Diverge) return Exit::Clean;

  say(printable("\n" + explain_first_divergence(program, judgement, *target, judging)));
  const bool is_new = status_of(program, judgement, target->info(), ignore_known) == Status::New;
  return is_new ? Exit::NewDivergence : Exit::Clean;
}

}  // namespace conform
