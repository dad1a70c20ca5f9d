#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/target_flags.h"
#include "cli/target_pool.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "reports/columns.h"
#include "reports/json_lines.h"

namespace conform {
namespace {

class VersionComparison {
 public:
  explicit VersionComparison(Flags& flags) {
    flags.text("old", "EXE", pythons_[0],
               "The Python interpreter that has the earlier build of the framework.", Flags::Count::Required);
    flags.text("new", "EXE", pythons_[1],
               "The Python interpreter that has the later build. It must differ from --old.",
               Flags::Count::Required);
    target_.declare_framework(flags);
    flags.toggle(
        "json", json_,
        "Print one line of JSON for each case, with the keys `case`, `target`, `change`, `old` and `new`. "
        "The last two each have `version`, `commit`, `verdict`, `kinds` and, where it applies, `rule`.");
    flags.toggle("strides", judging_.strides, kStridesHelp);
    paths_ = flags.parse_many("PATH");
    target_.check();
    if (interpreter_of(pythons_[0]) == interpreter_of(pythons_[1]))
      throw UsageError("--old and --new are the same interpreter");
  }

  Exit run() {
    const Exit status = for_each_case_file(paths_, [&](const std::string& path) {
      try {
        return compare(path);
      } catch (const CaseError& error) {
        warn(error.what());
        return Exit::BadInput;
      }
    });
    std::vector<std::string> parts;
    for (const auto& [change, count] : tally_)
      parts.push_back(fmt::format("{} {}", count, to_string(change)));
    if (!json_ && !parts.empty()) say(fmt::format("\n{}\n", join(parts)));
    const std::optional<std::string> shortfall = compared_.shortfall(paths_);
    if (shortfall) warn(*shortfall);
    return shortfall ? more_severe(status, Exit::BadInput) : status;
  }

 private:
  Exit compare(const std::string& path) {
    const Case program = read_case(path);
    TargetOptions options = target_.resolve_for(program, path);
    if (options.name == kBuiltin)
      throw CaseError(path + ": builtin has no builds to compare: name a framework with --target");
    std::array<Target*, 2> targets{};
    for (const int side : {0, 1}) {
      options.python = pythons_[side];
      targets[side] = pools_[side].get(options);
      if (targets[side] == nullptr) return Exit::NoTarget;
    }
    if (!json_ && std::exchange(announced_, options.name) != options.name) {
      say(printable(
          fmt::format("{}: from {} to {}\n", options.name, build_of(*targets[0]), build_of(*targets[1]))));
    }

    Judgement before = judge(program, *targets[0], judging_);
    Judgement after = judge(program, *targets[1], judging_);
    if (change_between(before, after) != Change::Same) {
      before = confirm(program, before, *targets[0], judging_);
      after = confirm(program, after, *targets[1], judging_);
    }
    const Change change = change_between(before, after);
    ++tally_[change];
    if (json_) {
      say(compare_line(path, targets[0]->info(), before, targets[1]->info(), after));
    } else if (change != Change::Same) {
      say(fmt::format("{}: {}\n  was  {}\n  now  {}\n", printable(path), to_string(change), headline(before),
                      headline(after)));
      say(about_line(program, after.verdict == Verdict::Diverge ? after : before));
      if (change == Change::Broke) say(indented(describe(program, after), 2) + "\n");
    }
    if (before.verdict == Verdict::Error || after.verdict == Verdict::Error) {
      warn(fmt::format("{}: {}", path, (after.verdict == Verdict::Error ? after : before).rule));
      return Exit::BadInput;
    }
    compared_.add(after);
    if (const auto lost = no_longer_compared(program, after, targets[1]->info());
        before.compared() && !after.compared() && (lost || !program.known.contains(options.name))) {
      warn(fmt::format("{}: the new build can no longer be compared on it: {}", path, headline(after)));
      return Exit::BadInput;
    }
    return change == Change::Broke ? Exit::NewDivergence : Exit::Clean;
  }

  static std::string build_of(const Target& target) {
    return fmt::format("{} ({})", target.info().version, target.info().commit.substr(0, 10));
  }

  std::array<std::string, 2> pythons_;
  TargetFlags target_;
  JudgeOptions judging_;
  bool json_ = false;
  std::vector<std::string> paths_;

  std::array<TargetPool, 2> pools_;
  ComparedCases compared_;
  std::string announced_;
  std::map<Change, int> tally_;
};

}  // namespace

Exit compare_command(Flags& flags) { return VersionComparison(flags).run(); }

}  // namespace conform
