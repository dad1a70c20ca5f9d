#include <fmt/core.h>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/messages.h"
#include "oracle/findings/finding.h"
#include "oracle/reducer/reducer.h"

namespace conform {

Exit reduce_command(Flags& flags) {
  std::string output;
  std::optional<Seconds> time;
  TargetFlags target_flags;
  ReduceOptions options;
  flags.text("output,o", "FILE", output, "The file to write the reduced case to.", Flags::Count::Required);
  flags.duration("time", time,
                 "Stop after this long, and write the smallest case found so far. The time includes start-up "
                 "and confirming the result, but start-up and the first run are never interrupted.");
  target_flags.declare(flags);
  flags.toggle("strides", options.judge.strides, kStridesHelp);
  flags.toggle("eager-only", options.judge.run.eager_only,
               "Reduce a reference mismatch instead: a case on which conform-diff's reference engine "
               "disagrees with eager mode.");
  const std::string path = case_file_of(flags.parse_one("CASE"));

  Case program = read_case(path);
  TargetOptions target_options = target_flags.resolve_for(program, path);
  // The search leaves a fifth of the time for confirming its result. A run that is still going at the time
  // limit is abandoned.
  bool is_searching = false;
  if (time) {
    const auto start = Clock::now();
    const auto whole = std::chrono::ceil<std::chrono::milliseconds>(*time);
    options.limit.deadline = start + whole - whole / 5;
    target_options.abandon = [&is_searching, end = start + whole] {
      return is_searching && Clock::now() > end;
    };
  }
  const std::unique_ptr<Target> target = start_with_warnings(target_options);
  program = prepare_for_target(*target, std::move(program), path);
  program.strides |= options.judge.strides;
  const Judgement judgement = judge(program, *target, options.judge);
  const bool reduces_mismatch = options.judge.run.eager_only;
  if (reduces_mismatch ? judgement.mismatch == ReferenceMismatch::None
                       : judgement.verdict != Verdict::Diverge) {
    throw CaseError(fmt::format("{}: nothing to reduce: no {} on {} ({})", path,
                                reduces_mismatch ? "reference mismatch" : "divergence", target_options.name,
                                headline(judgement)));
  }

  // Written before the search as well, so that a path that can't be written costs no time.
  if (!std::filesystem::exists(output)) write_file(output, pinned_text(program, target->info()));
  options.limit.stop = stop_on_interrupt();
  is_searching = true;
  const Reduction reduction =
      reduce({program, judgement, reduces_mismatch ? mismatch_of(judgement) : differences_of(judgement)[0]},
             *target, options);
  write_file(output, pinned_text(reduction.program, target->info()));

  say(describe(reduction.program, reduction.judgement, output_style()));
  say(fmt::format("\n{}: {}; from {} to {} in {}\n", printable(output), headline(reduction.judgement),
                  counted(program.setup.size() + program.body.size(), "statement"),
                  reduction.program.setup.size() + reduction.program.body.size(),
                  counted(reduction.runs, "run")));
  if (!reduction.minimal) warn("stopped early: the case may not be minimal");
  if (!reduction.confirmed) warn("the result was not confirmed in a fresh worker");
  return Exit::Clean;
}

}  // namespace conform
