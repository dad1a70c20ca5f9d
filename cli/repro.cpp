#include "reports/repro.h"

#include <fmt/core.h>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "reports/bug_report.h"

namespace conform {
namespace {

// For ops of the table no target is started, so a script can be written for a framework that only another
// machine has. Of any other op, only the framework can say that it is a tensor op.
std::string script_for(const std::string& path, Case program, const TargetOptions& options) {
  const TargetInfo info = info_before_start(options);
  if (!has_repro(info)) {
    throw UsageError(fmt::format(
        "{} has no Python script: name a framework with --target, or replay the case with `conform-diff run`",
        options.name));
  }
  const std::unique_ptr<Target> target = calls_beyond_table(program) ? start_with_warnings(options) : nullptr;
  if (target) program = allowed_on(*target, std::move(program), path);
  const Judgement unjudged{.reference = evaluate(program, options.dialect)};
  if (unjudged.reference.status == Reference::Status::Undefined) {
    throw CaseError(fmt::format("{}: undefined, so a difference would be no bug: {}", path,
                                unjudged.reference.observation.error));
  }
  if (unjudged.reference.status == Reference::Status::TooLarge) {
    throw CaseError(fmt::format("{}: the engine cannot say what to check: {}", path,
                                unjudged.reference.observation.error));
  }
  try {
    return repro_script(program, info, unjudged);
  } catch (const Unsupported& error) {
    throw CaseError(fmt::format("{}: {}", path, error.what()));
  }
}

std::string report_for(const std::string& path, Case program, const TargetOptions& options) {
  const std::unique_ptr<Target> target = start_with_warnings(options);
  program = allowed_on(*target, std::move(program), path);
  const Judgement judgement = judge(program, *target, {.run = {.fresh = true}});
  if (judgement.verdict != Verdict::Diverge) {
    throw CaseError(fmt::format("{}: nothing to report: no divergence on {} ({})", path, options.name,
                                headline(judgement)));
  }
  return bug_report(program, target->info(), judgement, judge_stages(program, judgement, *target));
}

}  // namespace

Exit repro_command(Flags& flags) {
  std::string output;
  bool report = false;
  TargetFlags target_flags;
  flags.text("output,o", "FILE", output, "write to this file, not to standard output");
  flags.toggle("report", report, "run the case, and give the whole bug report in Markdown");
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
