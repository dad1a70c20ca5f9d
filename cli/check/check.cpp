#include "cli/check/check.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/report_folder.h"
#include "engine/support/error.h"
#include "reports/check_sharing.h"
#include "reports/files.h"

namespace conform {
namespace {

constexpr const char* kCheckFiles[] = {"index.html", "repro.py", "report.md", "case.json"};

// On a terminal, one line that is redrawn. In a log, a line whenever the step changes, and at intervals.
class CheckProgress {
 public:
  void show(const std::string& text) {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Steady::now() - start_).count();
    const std::string line = printable(fmt::format("{}:{:02}  {}", seconds / 60, seconds % 60, text));
    const std::string work = text.substr(0, text.find(':'));
    if (const int width = terminal_width(STDERR_FILENO); width > 0) {
      std::fputs(fmt::format("\r{}\x1b[K", line.substr(0, width - 1)).c_str(), stderr);
      drawn_ = true;
    } else if (logging_ && (work != work_ || seconds >= logged_ + kLogSeconds)) {
      std::fputs((line + "\n").c_str(), stderr);
      work_ = work;
      logged_ = seconds;
    }
  }

  void clear() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
    drawn_ = false;
    logging_ = true;
  }

 private:
  using Steady = std::chrono::steady_clock;
  static constexpr int kLogSeconds = 15;
  Steady::time_point start_ = Steady::now();
  std::string work_;
  std::int64_t logged_ = 0;
  bool drawn_ = false;
  bool logging_ = false;  // Nothing is logged before the verdict has been printed.
};

OutFolder open_check_folder(const std::string& out, const std::vector<std::string>& inputs, bool reduces) {
  for (const char* name : kCheckFiles) {
    for (const std::string& path : inputs) {
      if (std::error_code ignored;
          std::filesystem::equivalent(std::filesystem::path(out) / name, path, ignored))
        throw UsageError(fmt::format("--out: {} would be replaced; name another folder", path));
    }
  }
  return open_report_folder(out, std::span(kCheckFiles).first(reduces ? std::size(kCheckFiles) : 1));
}

void write_check_files(OutFolder& folder, const CheckReport& whole_report) {
  const CheckReport report = for_sharing(whole_report);
  const std::string texts[] = {
      check_page(report), report.repro,
      report.is_script && !report.repro.empty() ? script_bug_report(report) : report.bug_report,
      report.is_script && !report.shareable.has_case ? "" : report.case_text};
  // Remove the files of an earlier check or replay, which would seem to belong to the new page.
  for (const char* name : kReportNames) folder.remove_if_ours(name);
  for (const char* name : kCheckFiles) folder.remove_if_ours(name);
  for (std::size_t i = 0; i < std::size(texts); ++i) {
    if (!texts[i].empty()) folder.write(kCheckFiles[i], texts[i]);
  }
}

// A script that diverges fails even if the bug is known, because its results are wrong either way.
Exit status_of_check(const CheckReport& report, const CheckOptions& options) {
  if (report.verdict == Verdict::Diverge && (report.is_script || !report.known || options.ignore_known))
    return Exit::NewDivergence;
  return report.shortfall.empty() ? Exit::Clean : Exit::BadInput;
}

// Sets the launcher and its arguments, and returns the script, case, module or program to check.
std::string choose_input(std::vector<std::string> operands, const std::string& module, bool is_command,
                         CheckOptions& options) {
  if (!module.empty() && is_command) throw UsageError("-m and --exec can't be used together");
  if (!module.empty()) {
    if (module.ends_with(".py") || module.find('/') != std::string::npos)
      throw UsageError("-m: expected a module such as package.train, found the path " + quote(module));
    options.launcher = Launcher::Module;
    options.arguments = std::move(operands);
    return module;
  }
  if (operands.empty())
    throw UsageError(is_command ? "--exec: COMMAND is missing; put it after --"
                                : "SCRIPT or CASE is missing");
  if (is_command) {
    options.launcher = Launcher::Command;
  } else if (std::error_code ignored; !std::filesystem::exists(operands[0], ignored)) {
    throw CaseError(operands[0] + ": no such file");
  }
  options.arguments.assign(operands.begin() + 1, operands.end());
  return operands[0];
}

// The interpreter of the virtual environment that a program such as .venv/bin/torchrun belongs to, or "".
std::string python_beside(const std::filesystem::path& program) {
  const std::filesystem::path folder = program.parent_path();
  std::error_code ignored;
  const bool is_environment = !folder.empty() && std::filesystem::exists(folder / "../pyvenv.cfg", ignored) &&
                              std::filesystem::exists(folder / "python", ignored);
  return is_environment ? (folder / "python").string() : "";
}

}  // namespace

Exit check_command(Flags& flags) {
  CheckOptions options;
  std::string out;
  std::string module;
  bool is_command = false;
  std::optional<Seconds> time;
  bool json = false;
  bool no_reduce = false;
  flags.text("module,m", "MODULE", module, "Check this module, which is run as by python -m.");
  flags.toggle("exec", is_command,
               "Check the command that follows --, such as torchrun, pytest or a shell script. Every Python "
               "process that it starts is compared.");
  options.target.declare_python(flags);
  flags.text("out", "DIR", out,
             "Write index.html to this folder. For a divergence, also write repro.py, report.md and, if the "
             "bug can be stated as a case, case.json. An existing file is replaced or removed only if "
             "conform-diff wrote it and you haven't edited it.");
  flags.toggle("json", json, "Print the result as one line of JSON, at the end.");
  flags.toggle("no-reduce", no_reduce,
               "Only say whether the results differ: don't look for the origin, a repro or workarounds.");
  flags.toggle(
      "ignore-known", options.ignore_known,
      "For a case, exit with 1 even if the bug is known. A script that diverges always exits with 1.");
  flags.list("corpus", "DIR", options.corpus,
             "A folder of known bugs, to use instead of those that come with conform-diff.");
  flags.duration("time", time,
                 "The time limit for the reduction and the search for workarounds. The default is 3m.");
  flags.duration("timeout", options.target.timeout,
                 "The time limit for a script's compiled run (default: 1h), or for each of a case's two runs "
                 "(default: 60s).");
  flags.text(
      "target", "NAME", options.target.name,
      "For a case, the target or target file to run it on. The default is the one that the case names. A "
      "script chooses its own compiler, so --target, --backend and --option don't apply to it.");
  options.target.declare_compiler(flags);
  const std::vector<std::string> operands = flags.parse_many("", 0);

  CheckReport report{.path = choose_input(operands, module, is_command, options)};
  std::error_code ignored;
  const bool is_case =
      options.launcher == Launcher::Script &&
      (report.path.ends_with(".json") || std::filesystem::is_directory(report.path, ignored));
  report.is_script = !is_case;
  if (is_command && options.target.python.empty()) options.target.python = python_beside(report.path);
  if (is_case && operands.size() > 1)
    throw UsageError("a case takes no arguments, found " + quote(operands[1]));
  if (!is_case && (options.target.name_a_target() || !options.target.compiler_options.empty()))
    throw UsageError(
        "--target, --backend and --option apply only to a case; a script chooses its own compiler");
  std::optional<OutFolder> folder;
  if (!out.empty()) folder = open_check_folder(out, operands, !no_reduce);
  if (const auto corpus = own_corpus(); corpus && options.corpus.empty()) options.corpus = {corpus->string()};

  CheckProgress progress;
  options.reduce = !no_reduce;
  options.describe = !out.empty();
  options.time = time.value_or(options.time);
  options.stop = stop_on_interrupt();
  options.progress = [&](const std::string& text) { progress.show(text); };
  std::size_t told_notes = 0;
  options.on_verdict = [&] {
    progress.clear();
    told_notes = report.notes.size();
    if (!json) say(verdict_text(report, output_style()));
  };
  options.on_origin = [&] {
    progress.clear();
    if (!json) say("\n" + origin_text(report));
  };
  (is_case ? check_case : check_script)(report, options);
  progress.clear();

  for (std::size_t i = told_notes; i < report.notes.size(); ++i) warn(report.notes[i]);
  say(json ? check_line(report) : diagnosis_text(report));
  if (!report.shortfall.empty()) warn(report.path + ": " + report.shortfall);
  if (folder) {
    write_check_files(*folder, report);
    if (!json)
      say(printable(fmt::format("report: {}\n", (std::filesystem::path(out) / "index.html").string())));
  } else if (!json && !report.repro.empty()) {
    say(printable("\nThis script reproduces the bug. Add --out DIR to save it with a bug report.\n\n" +
                  indented(report.repro, 2)));
  }
  return status_of_check(report, options);
}

}  // namespace conform
