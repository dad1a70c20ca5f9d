#include "reports/repro.h"

#include <fmt/core.h>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/calls.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "oracle/findings/corpus.h"
#include "oracle/findings/finding.h"
#include "reports/bug_report.h"
#include "reports/cause_report.h"

namespace conform {
namespace {

std::string script_of(const std::string& path, const Case& program, const TargetInfo& info, Dialect dialect) {
  const Judgement unjudged{.reference = evaluate(program, dialect)};
  if (unjudged.reference.status == Reference::Status::Undefined) {
    throw CaseError(
        fmt::format("{}: the program's result is undefined, so a difference would not be a bug: {}", path,
                    unjudged.reference.observation.error));
  }
  if (unjudged.reference.status == Reference::Status::TooLarge) {
    throw CaseError(fmt::format(
        "{}: the case is too large for the reference engine, which decides what the script checks: {}", path,
        unjudged.reference.observation.error));
  }
  return repro_script(program, info, unjudged);
}

// If the engine models every op, no target is started, so a script can be written for a framework that is
// installed only on another machine. For an unmodelled op, the framework has to confirm that it is a tensor
// op.
std::string script_for(const std::string& path, Case program, const TargetOptions& options) {
  const TargetInfo info = info_before_start(options);
  if (!has_repro(info)) {
    throw UsageError(fmt::format(
        "{} has no Python script: name a framework with --target, or replay the case with `conform-diff run`",
        options.name));
  }
  // A script compares one call, and only a run tells which one goes wrong.
  const bool has_calls = compares_each_call(program);
  if (!has_calls && !has_unmodelled_op_or_dtype(program)) {
    try {
      return script_of(path, program, info, options.dialect);
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the table has the op only for another
                                    // framework.
    }
  }
  const std::unique_ptr<Target> target = start_with_warnings(options);
  program = prepare_for_target(*target, std::move(program), path);
  if (has_calls) {
    Judgement judgement = judge(program, *target);
    truncate_to_judged_call(program, judgement);
  }
  try {
    return script_of(path, program, info, options.dialect);
  } catch (const Unsupported& error) {
    throw CaseError(fmt::format("{}: {}", path, error.what()));
  }
}

// The case's `place` note, which says where the bug is in the framework's source.
std::string place_in_source(const Case& program) {
  const std::string place = named_note(program, "place");
  return place.empty() ? "" : fmt::format("Where the bug is in the source: {}\n\n", printable(place));
}

std::string report_for(const std::string& path, Case program, const TargetOptions& options) {
  const std::unique_ptr<Target> target = start_with_warnings(options);
  program = prepare_for_target(*target, std::move(program), path);
  Judgement judgement = judge(program, *target, {.run = {.fresh = true}});
  truncate_to_judged_call(program, judgement);
  if (judgement.verdict != Verdict::Diverge) {
    throw CaseError(fmt::format("{}: nothing to report: no divergence on {} ({})", path, options.name,
                                headline(judgement)));
  }
  const std::optional<Cause> cause = recorded_cause(path, program, target->info());
  return bug_report(program, target->info(), judgement, judge_stages(program, judgement, *target),
                    (cause ? cause_report(*cause) : "") + place_in_source(program),
                    cause ? cause->stage : "");
}

}  // namespace

Exit repro_command(Flags& flags) {
  std::string output;
  bool report = false;
  TargetFlags target_flags;
  flags.text("output,o", "FILE", output, "Write to this file instead of standard output.");
  flags.toggle("report", report,
               "Run the case, and print a whole bug report in Markdown, ready for the framework's issue "
               "tracker. It is like a finding's report.md.");
  target_flags.declare(flags);
  const std::string path = case_file_of(flags.parse_one("CASE"));

  if (std::error_code ignored; std::filesystem::equivalent(path, output, ignored)) {
    throw UsageError("--output would overwrite the case");
  }
  const Case program = read_case(path);
  const TargetOptions options = target_flags.resolve_for(program, path);
  const std::string text = (report ? report_for : script_for)(path, program, options);
  output.empty() ? say(text) : write_file(output, text);
  return Exit::Clean;
}

}  // namespace conform
