#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/cases.h"
#include "cli/check/check.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/program/parser.h"
#include "engine/program/printer.h"
#include "engine/targets/compile_step.h"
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

struct KnownBugs {
  std::vector<Cause> causes;
  std::map<std::string, KnownBug> by_id;
};

KnownBug bug_of_record(const std::string& id, const Case& program, const TargetInfo& target) {
  KnownBug bug{id, record_for(program, target).value_or(Known()).issue};
  Known record = program.known.contains(target.name) ? program.known.at(target.name) : Known();
  for (Known& later : record.since) {
    // Only a fix in a later release than the one being checked is worth mentioning.
    Known alone{.since = {later}};
    if (later.status == Known::Status::Fixed && &record_in_force(alone, target.version) == &alone)
      bug.fixed_in = later.version;
  }
  return bug;
}

// The bugs that the corpus records for this version of the target.
KnownBugs read_known_bugs(const CheckOptions& options, const TargetInfo& target) {
  KnownBugs bugs;
  for (const std::filesystem::path& path : list_corpus({options.corpus.begin(), options.corpus.end()})) {
    const Case program = read_case(path);
    const std::optional<Known> record = record_for(program, target);
    const std::optional<Cause> cause = recorded_cause(path, program, target);
    if (!cause || !record->diverges()) continue;
    bugs.causes.push_back(*cause);
    bugs.by_id.emplace(cause->id, bug_of_record(cause->id, program, target));
  }
  return bugs;
}

// Diagnoses the divergence, and sets `report.known` if it is a known bug.
Diagnosis diagnose_and_look_up(CheckReport& report, const Reduction& whole, Target& target,
                               const CheckOptions& options, bool wants_case) {
  const KnownBugs bugs = read_known_bugs(options, target.info());
  Diagnosis diagnosis =
      diagnose(whole, target,
               {.limit = {.stop = options.stop},
                .reduction_ends = Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(options.time),
                .known = bugs.causes,
                .wants_case = [&](const std::string&, const Reduction&) { return wants_case; }});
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

// Looks for a statement whose result can be cloned so that the bug goes away and the eager results stay the
// same. Returns the advice, or an empty string.
std::string clone_workaround(const CheckReport& report, const Case& program, const Judgement& judgement,
                             Target& target) {
  for (std::size_t at = 0; at < program.body.size(); ++at) {
    const Statement& statement = program.body[at];
    if (statement.results.size() != 1 || gives_number(statement) ||
        std::ranges::count(report.lines, statement.line, &SourceLine::line) == 0)
      continue;
    const std::string clone = fmt::format("{0} = {0}.clone()", program.names[statement.results[0]]);
    Case changed = program;
    Statement added = parse_statement(clone, changed.names);
    added.clauses = statement.clauses;
    changed.body.insert(changed.body.begin() + static_cast<std::ptrdiff_t>(at) + 1, std::move(added));
    const Judgement cloned = judge(changed, target);
    if (cloned.verdict == Verdict::Agree &&
        have_same_results(cloned.execution.eager, judgement.execution.eager))
      return fmt::format("add a clone() after program line {}: {}", statement.line, clone);
  }
  return {};
}

std::string case_workaround(const CheckReport& report, const Case& program, const Judgement& judgement,
                            Target& target) {
  const auto agrees = [&](const RunOptions& run) {
    return judge(program, target, {.run = run}).verdict == Verdict::Agree;
  };
  if (std::string clone = clone_workaround(report, program, judgement, target); !clone.empty()) return clone;
  const FrameworkTarget* framework = framework_of(target.info());
  for (const std::string& name : report.blame.passes) {
    if (!agrees({.disabled = {name}})) continue;
    if (framework == nullptr) return "switch off " + name + ": --disable-pass " + name;
    const std::string statements =
        switch_statements(*std::ranges::find(framework->switches, name, &PassSwitch::name));
    const char* uncached = framework->dialect == Dialect::Torch ? ", with no graph cache" : "";
    return "switch off " + name +
           (statements.empty() ? "" : fmt::format("{}, by running this first: {}", uncached, statements));
  }
  const std::vector<std::string>& stages = target.info().stages;
  const auto blamed = std::ranges::find(stages, report.blame.stage);
  if (blamed == stages.begin() || blamed == stages.end() || !agrees({.stage = *(blamed - 1)})) return {};
  return fmt::format("compile with backend='{}'", *(blamed - 1));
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
  options.progress("reducing");
  const Reduction reduced = reduce(
      {program, judgement, differences_of(judgement)[0]}, target,
      {.limit = {Clock::now() + std::chrono::ceil<std::chrono::milliseconds>(options.time), options.stop},
       .stop_early = [](const Reduction&) { return true; }});
  const Diagnosis diagnosis = diagnose_and_look_up(
      report, {reduced.program, reduced.judgement, reduced.difference}, target, options, true);
  const Reduction& minimal = diagnosis.reduction;
  report.diagnosed = true;
  report.minimal = minimal.minimal;
  report.blame = diagnosis.cause;
  list_needed_lines(report, program, reduced.program);
  report.case_text = pinned_text(minimal.program, target.info());
  if (has_repro(target.info()))
    report.repro = repro_script(minimal.program, target.info(), minimal.judgement);
  report.bug_report = bug_report(minimal.program, for_sharing(target.info()), minimal.judgement, {},
                                 cause_report(diagnosis.cause, 1));
  if (*options.stop) return;
  options.progress("trying workarounds");
  report.workaround = case_workaround(report, program, judgement, target);
  report.finished = true;
}

}  // namespace

std::string switch_statements(const PassSwitch& pass) {
  const Json settings = Json::parse(pass.settings);
  if (!settings["keywords"].empty() || !pass.options.empty()) return {};
  std::vector<std::string> statements;
  const auto add = [&](const std::string& statement) {
    if (std::ranges::count(statements, statement) == 0) statements.push_back(statement);
  };
  for (const std::string key : {"set", "stub"}) {
    for (const auto& item : settings[key].items()) {
      const std::string& place = item.key();
      const std::string value =
          (key == "stub" ? "lambda *args, **kwargs: " : "") + python_value(item.value());
      const std::size_t colon = place.find(':');
      const bool is_flag = colon == std::string::npos;
      add("import " + (is_flag ? "paddle" : place.substr(0, colon)));
      add(is_flag ? fmt::format("paddle.set_flags({{'{}': {}}})", place, value)
                  : fmt::format("{}.{} = {}", place.substr(0, colon), place.substr(colon + 1), value));
    }
  }
  return join(statements, "; ");
}

void identify_case(CheckReport& report, const std::string& text, const CheckOptions& options) {
  TargetFlags flags = options.target;
  // A bug of an earlier stage needs no Inductor.
  flags.name = report.target.dialect == Dialect::Torch && report.blame.stage != "inductor"
                   ? "torch-aot"
                   : report.target.name;
  flags.timeout.reset();
  try {
    Case program = parse_case(text, "the reduced script");
    TargetOptions target_options = flags.resolve(program);
    target_options.abandon = [&] { return options.stop->load(); };
    const std::unique_ptr<Target> target = start_target(target_options);
    program = prepare_for_target(*target, std::move(program), "the reduced script");
    const Judgement judgement = judge(program, *target);
    if (judgement.verdict != Verdict::Diverge) return;
    const Difference difference = differences_of(judgement)[0];
    const bool one_run_failed = difference.kind == Kind::Crash || difference.kind == Kind::Timeout ||
                                difference.kind == Kind::Legality;
    if ((one_run_failed ? to_string(difference.side) : "") != report.side) return;
    report.case_text = pinned_text(program, target->info());
    const Diagnosis diagnosis =
        diagnose_and_look_up(report, {program, judgement, difference}, *target, options, false);
    if (diagnosis.reduction.confirmed)
      report.case_text = pinned_text(diagnosis.reduction.program, target->info());
    // The case is not the same program as the script, and may have hit a different bug.
    if (diagnosis.cause.stage != report.blame.stage) report.known.reset();
  } catch (const CaseError&) {  // The script uses something that a case can't express.
    if (!report.case_text.empty()) throw;
  } catch (const TargetError& error) {
    report.notes.push_back(
        fmt::format("the bug could not be compared with the known bugs: {}", error.what()));
  }
}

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
  if (const std::string about = about_note(program); !about.empty())
    report.comparison = printable(about) + "\n\n" + report.comparison;
  report.results = results_html(program, judgement);
  options.on_verdict();
  report.whole.title = title_of(program, judgement, report.target.dialect);
  if (options.reduce) diagnose_case(report, program, judgement, *target, options);
  if (!report.known && status_of(program, judgement, report.target) == Status::Known)
    report.known = bug_of_record(id_of_file(path), program, report.target);
}

}  // namespace conform
