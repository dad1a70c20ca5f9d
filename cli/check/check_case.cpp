#include <fmt/core.h>

#include <algorithm>

#include "cli/cases.h"
#include "cli/check/check.h"
#include "cli/check/known_bugs.h"
#include "cli/check/workarounds.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "oracle/findings/corpus.h"
#include "oracle/findings/finding.h"
#include "oracle/findings/title.h"
#include "oracle/verdict/status.h"
#include "reports/bug_report.h"
#include "reports/cause_report.h"
#include "reports/check_sharing.h"
#include "reports/exhibit.h"
#include "reports/repro.h"

namespace conform {
namespace {

// Diagnoses the divergence, and sets `report.known` if it is a known bug.
Diagnosis diagnose_and_look_up(CheckReport& report, const Reduction& whole, Target& target,
                               const CheckOptions& options) {
  const KnownBugs bugs = read_known_bugs(options, target.info());
  Diagnosis diagnosis =
      diagnose(whole, target,
               {.limit = {.stop = options.stop},
                .reduction_ends = Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(options.time),
                .known = bugs.causes,
                .wants_case = [](const std::string&, const Reduction&) { return true; }});
  const auto known = std::ranges::find_if(bugs.causes, [&](const Cause& cause) {
    return diagnosis.end == Diagnosis::End::Repeat ? cause.id == diagnosis.cause.id
                                                   : same_cause(cause, diagnosis.cause);
  });
  const bool has_cause =
      diagnosis.end == Diagnosis::End::Repeat || diagnosis.end == Diagnosis::End::Diagnosed;
  if (has_cause && known != bugs.causes.end()) report.known = bugs.by_id.at(known->id);
  return diagnosis;
}

bool have_same_results(const Observation& a, const Observation& b) {
  const auto is_same = [](const Array& x, const Array& y) {
    return x.dtype == y.dtype && x.shape == y.shape && x.data == y.data;
  };
  return a.end == b.end && a.aliases == b.aliases && std::ranges::equal(a.outputs, b.outputs, is_same) &&
         std::ranges::equal(a.inputs, b.inputs, is_same);
}

// Proposes a clone() of the result of each statement that the bug needs. Returns the edited programs.
std::vector<Case> propose_clones(const CheckReport& report, const Case& program,
                                 std::vector<ProgramEdit>& edits) {
  std::vector<Case> edited;
  for (std::size_t at = 0; at < program.body.size(); ++at) {
    const Statement& statement = program.body[at];
    if (statement.results.size() != 1 || gives_number(statement) ||
        std::ranges::count(report.lines, statement.line, &SourceLine::line) == 0)
      continue;
    const std::string clone = fmt::format("{0} = {0}.clone()", program.names[statement.results[0]]);
    Case& changed = edited.emplace_back(program);
    Statement added = parse_statement(clone, changed.names);
    added.clauses = statement.clauses;
    changed.body.insert(changed.body.begin() + static_cast<std::ptrdiff_t>(at) + 1, std::move(added));
    edits.push_back(
        {.advice = fmt::format("add a clone() after program line {}: {}", statement.line, clone)});
  }
  return edited;
}

std::string case_workaround(const CheckReport& report, const Case& program, const Judgement& judgement,
                            Target& target) {
  FailingProgram failing{.framework = framework_of(target.info()),
                         .blame = report.blame,
                         .stages = target.info().stages,
                         .has_gradients = has_gradients(program)};
  if (program.dynamic) failing.arguments["dynamic"] = "true";
  const std::vector<Case> edited = propose_clones(report, program, failing.edits);
  for (const Workaround& workaround : workarounds_for(failing)) {
    Case changed = workaround.edit ? edited[*workaround.edit] : program;
    if (workaround.arguments.contains("dynamic")) changed.dynamic = false;
    RunOptions run{.stage = workaround.stage, .settings = workaround.settings};
    if (!workaround.pass.empty()) run.disabled = {workaround.pass};
    const Judgement tried = judge(changed, target, {.run = run});
    // An edit must not change what the program computes.
    if (tried.verdict == Verdict::Agree &&
        (!workaround.edit || have_same_results(tried.execution.eager, judgement.execution.eager)))
      return workaround.advice;
  }
  return {};
}

void locate_origin(CheckReport& report, const Case& program, const Judgement& judgement, Target& target,
                   const CheckOptions& options) {
  const Difference difference = differences_of(judgement)[0];
  const std::optional<Located> located = locate(program, judgement, difference, target, {});
  if (!located) return;
  const BugSignature& signature = located->signature;
  Origin origin{
      .stage = signature.stage, .pass = signature.pass, .is_gradient = difference.kind == Kind::Gradient};
  if (signature.stage != kErrorStage) origin.place.op = signature.op;
  if (located->statement >= 0) {
    const Statement& statement = program.body.at(located->statement);
    origin.place.file = report.path;
    origin.place.line = statement.line;
    origin.place.text = print_statement(statement, program.names);
  }
  report.origin = origin;
  options.on_origin();
}

// The lines of `program` whose statements remain in `reduced`. The reducer drops line numbers, but if it has
// only removed statements, the others can be found by their text.
std::vector<int> lines_left_in(const Case& reduced, const Case& program) {
  std::vector<int> lines;
  auto next = program.body.begin();
  for (const Statement& kept : reduced.body) {
    auto found = std::find_if(next, program.body.end(), [&](const Statement& statement) {
      return print_statement(statement, program.names) == print_statement(kept, reduced.names);
    });
    if (found == program.body.end()) {
      found = std::find_if(next, program.body.end(), [&](const Statement& statement) {
        return display_name(statement) == display_name(kept);
      });
    }
    if (found == program.body.end()) continue;
    if (lines.empty() || lines.back() != found->line) lines.push_back(found->line);
    next = found + 1;
  }
  return lines;
}

void list_needed_lines(CheckReport& report, const Case& program, const Case& reduced) {
  const std::vector<int> needed = lines_left_in(reduced, program);
  std::vector<std::string> text;
  for (const Statement& statement : program.body) {
    text.resize(std::max<std::size_t>({text.size(), static_cast<std::size_t>(statement.line), 1}));
    std::string& line = text[std::max(statement.line, 1) - 1];
    line += (line.empty() ? "" : "; ") + print_statement(statement, program.names);
  }
  for (const int line : needed) report.lines.push_back({report.path, line});
  report.listing = in_context("the program of " + report.path, text, needed);
}

void diagnose_case(CheckReport& report, const Case& program, const Judgement& judgement, Target& target,
                   const CheckOptions& options) {
  options.progress("looking for the first wrong value");
  locate_origin(report, program, judgement, target, options);
  options.progress("reducing");
  const Reduction reduced = reduce(
      {program, judgement, differences_of(judgement)[0]}, target,
      {.limit = {Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(options.time), options.stop},
       .stop_early = [](const Reduction&) { return true; }});
  const Diagnosis diagnosis =
      diagnose_and_look_up(report, {reduced.program, reduced.judgement, reduced.difference}, target, options);
  const Reduction& minimal = diagnosis.reduction;
  report.diagnosed = true;
  report.minimal = minimal.minimal;
  report.blame = diagnosis.cause;
  list_needed_lines(report, program, reduced.program);
  report.case_text = pinned_text(minimal.program, target.info());
  if (has_repro(target.info()))
    report.repro = repro_script(minimal.program, target.info(), minimal.judgement);
  report.bug_report = bug_report(minimal.program, for_sharing(target.info()), minimal.judgement, {},
                                 cause_report(diagnosis.cause, 1), diagnosis.cause.stage);
  if (*options.stop) return;
  options.progress("trying workarounds");
  report.workaround = case_workaround(report, program, judgement, target);
  report.finished = true;
}

}  // namespace

void check_case(CheckReport& report, const CheckOptions& options) {
  const std::string path = case_file_of(report.path);
  Case program = read_case(path);
  const std::unique_ptr<Target> target = start_with_warnings(options.target.resolve_for(program, path));
  program = prepare_for_target(*target, std::move(program), path);
  report.target = target->info();
  const FrameworkTarget* framework = framework_of(report.target);
  report.compiler = framework == nullptr ? "the built-in compiler" : framework->compiler;

  Judgement judgement = judge(program, *target);
  if (judgement.verdict == Verdict::Diverge) judgement = confirm(program, judgement, *target);
  truncate_to_judged_call(program, judgement);
  report.verdict = judgement.verdict;
  report.kinds = kind_names(judgement);
  if (judgement.side != Side::Neither) report.side = to_string(judgement.side);
  if (judgement.verdict == Verdict::Agree) report.unseen_error = judgement.unseen_error;
  if (report.unseen_error > 0.0) {
    report.notes.push_back(
        fmt::format("rounding could have hidden an error of up to {:.2g}% of a tensor's norm",
                    100 * judgement.unseen_error));
  }
  if (!judgement.compared()) report.shortfall = "the case was not compared: " + judgement.rule;
  if (judgement.verdict != Verdict::Diverge) return options.on_verdict();

  const TerminalStyle style = output_style();
  report.comparison = describe(program, judgement, {style.colour, style.width - 2});
  if (const std::string about = description_of(program); !about.empty())
    report.comparison = printable(about) + "\n\n" + report.comparison;
  report.results = results_html(program, judgement);
  options.on_verdict();
  report.whole.title = title_of(program, judgement, report.target.dialect);
  if (options.reduce) diagnose_case(report, program, judgement, *target, options);
  if (!report.known && status_of(program, judgement, report.target) == Status::Known)
    report.known = bug_of_record(id_of_file(path), program, report.target);
  if (report.known && !report.diagnosed)
    report.notes.push_back("the case's record says that this divergence is a known bug");
  // The verdict has shown the case's own description already.
  if (report.known && report.known->description == description_of(program)) report.known->description.clear();
}

}  // namespace conform
