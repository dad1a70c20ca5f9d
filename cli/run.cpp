#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <map>
#include <mutex>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/report_folder.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/compiler/graph_printer.h"
#include "engine/compiler/runtime.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "reports/columns.h"
#include "reports/files.h"
#include "reports/json_lines.h"
#include "reports/replay_report.h"

namespace conform {
namespace {

void dump_passes(const Case& program, const TargetOptions& options) {
  const auto print = [&](std::string_view stage, const Graph& graph) {
    fmt::print(stderr, "after {}:\n{}\n", stage, indented(print_graph(graph, program), 2));
  };
  run_compiled(program, Compiler({options.dialect, options.faults, options.disabled_passes, print}));
}

class Replay {
 public:
  explicit Replay(Flags& flags) {
    target_.declare(flags);
    flags.toggle("json", json_,
                 "Print one line of JSON for each case, with its verdict and the full results of each run.");
    flags.toggle("verbose,v", verbose_,
                 "Show the program and both runs for every case, not only for a new divergence.");
    flags.toggle(
        "ignore-known", ignore_known_,
        "Treat every divergence as new, even if the case records it as known. This is useful for bisecting.");
    flags.toggle("strides", judging_.strides, kStridesHelp);
    flags.toggle("eager-only", judging_.run.eager_only, kEagerOnlyHelp);
    flags.toggle("dump-passes", dump_,
                 "Print the builtin compiler's graph after each pass, on standard error.");
    flags.text("out", "DIR", out_,
               "Write index.html, junit.xml and summary.md to this folder. An existing file is replaced only "
               "if conform-diff wrote it and you haven't edited it.");
    flags.integer(
        "jobs,j", jobs_, 1, kMostJobs,
        "How many cases to run in parallel, each in its own worker process. With more than one, the "
        "verdicts are printed in the order in which they are ready. The default is 1.");
    paths_ = flags.parse_many("PATH");
    target_.check();  // A wrong flag is refused once, not for each case.
    if (out_.empty()) return;
    folder_ = open_report_folder(out_, kReportNames);
    pages_.emplace(flags.command_line());
  }

  Exit run() {
    std::vector<std::string> files;
    const auto collect = [&](const std::string& path) {
      files.push_back(path);
      return Exit::Clean;
    };
    Exit status = for_each_case_file(paths_, collect, [&](const std::string& why) { report_shortfall(why); });
    status = more_severe(status, replay_all(files));
    if (const std::optional<std::string> shortfall = compared_.shortfall(paths_, pages_.has_value());
        shortfall && !is_error(status))
      status = report_shortfall(*shortfall);
    if (!json_ && cases_ > 1) {
      std::vector<std::string> parts;
      for (const auto& [label, count] : tally_) parts.push_back(fmt::format("{} {}", count, label));
      say(fmt::format("\n{} cases: {}\n", cases_, join(parts)));
    }
    if (pages_) {
      for (const auto& [name, text] : report_files(pages_->finish())) folder_->write(name, text);
      if (!json_)
        say(fmt::format("report: {}\n", printable((std::filesystem::path(out_) / "index.html").string())));
    }
    return status;
  }

 private:
  Exit report_shortfall(const std::string& why) {
    warn(why);
    if (pages_) pages_->add_shortfall(why);
    return Exit::BadInput;
  }

  Exit replay_all(const std::vector<std::string>& files) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&](int job) {
      Exit status = Exit::Clean;
      try {
        for (std::size_t at = next++; at < files.size(); at = next++)
          status = more_severe(status, replay(files[at], job));
      } catch (...) {
        next = files.size();  // Stops the other jobs.
        throw;
      }
      return status;
    };
    std::vector<std::future<Exit>> jobs;
    for (int job = 0; job < jobs_ && job < std::ssize(files); ++job)
      jobs.push_back(std::async(std::launch::async, work, job));
    Exit status = Exit::Clean;
    for (std::future<Exit>& job : jobs) status = more_severe(status, job.get());
    return status;
  }

  Exit replay(const std::string& path, int job) {
    Case program;
    TargetOptions options = target_.name_a_target() ? target_.resolve() : TargetOptions();
    const auto fail = [&](Exit status, const std::string& cause) {
      const std::scoped_lock lock(reporting_);
      report(path, {.name = options.name}, program, {.verdict = Verdict::Error, .rule = cause}, std::nullopt,
             false);
      return status;
    };
    try {
      program = read_case(path);
      options = target_.resolve_for(program, path);
    } catch (const CaseError& error) {
      warn(error.what());
      return fail(Exit::BadInput, error.what());
    }
    warn_of_typos(path, program, options.name);
    if (dump_ && options.name != kBuiltin) throw UsageError("--dump-passes applies only to builtin");
    Target* target = pool_.get(options, job);
    if (target == nullptr) return fail(Exit::NoTarget, fmt::format("target {} does not start", options.name));
    try {
      program = prepare_for_target(*target, program, path);
    } catch (const CaseError& error) {
      warn(error.what());
      return fail(Exit::BadInput, error.what());
    }

    Judgement judgement = judge(program, *target, judging_);
    std::optional<Status> status =
        status_of(program, judgement, target->info(), ignore_known_ || judging_.run.eager_only);
    if (status == Status::New) {
      judgement = confirm(program, judgement, *target, judging_);
      status = status_of(program, judgement, target->info(), ignore_known_);
      if (judgement.verdict != Verdict::Diverge) warn(path + ": it diverged once, but not in a fresh worker");
    }

    const std::scoped_lock lock(reporting_);
    if (dump_ && judgement.execution.compiled.end != Observation::End::NotRun) dump_passes(program, options);
    report(path, target->info(), program, judgement, status, true);
    if (judgement.verdict == Verdict::Error) return Exit::BadInput;
    const std::optional<std::string> lost = no_longer_compared(program, judgement, target->info());
    compared_.add(judgement, !lost && !judgement.compared() && program.known.contains(options.name));
    if (lost && !ignore_known_) return report_shortfall(path + ": " + *lost);
    return status == Status::New ? Exit::NewDivergence : Exit::Clean;
  }

  void report(const std::string& path, const TargetInfo& target, const Case& program,
              const Judgement& judgement, std::optional<Status> status, bool judged) {
    if (pages_) pages_->add(path, target, program, judgement, status);
    if (json_) return say(run_line(path, target.name, program, judgement, status));
    const std::string remark = status ? fmt::format(" ({})", to_string(*status)) : "";
    ++cases_;
    ++tally_[std::string(to_string(judgement.verdict)) + remark];
    if (!judged) return;
    say(fmt::format("{}: {}{}\n{}", printable(path), headline(judgement), remark,
                    about_line(program, judgement)));
    if (verbose_ || status == Status::New || judgement.mismatch != ReferenceMismatch::None) {
      say(indented(describe(program, judgement, {style_.colour, style_.width - 2}), 2) + "\n");
    }
  }

  TargetFlags target_;
  JudgeOptions judging_;
  bool json_ = false;
  bool verbose_ = false;
  bool ignore_known_ = false;
  bool dump_ = false;
  int jobs_ = 1;
  std::string out_;
  std::vector<std::string> paths_;

  TerminalStyle style_ = output_style();
  TargetPool pool_;
  std::mutex reporting_;  // Guards the output and the members below while the jobs run.
  ComparedCases compared_;
  std::optional<OutFolder> folder_;
  std::optional<ReplayReport> pages_;
  int cases_ = 0;
  std::map<std::string, int> tally_;
};

}  // namespace

Exit run_command(Flags& flags) { return Replay(flags).run(); }

}  // namespace conform
