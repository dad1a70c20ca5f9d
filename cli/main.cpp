#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "engine/support/messages.h"
#include "engine/targets/target.h"

namespace conform {
namespace {

struct Command {
  std::string_view name;
  Exit (*run)(Flags&);
  std::string_view operands;
  std::string_view summary;
  std::string_view details;  // For --help: lines of up to 100 columns, after a blank one.
};

// The first command is the default.
constexpr std::array kCommands = {
    Command{"run", run_command, "PATH...", "Run case files eagerly and compiled, and compare the results",
            R"(
A PATH is a case file, or a folder that is searched at any depth for *.json files. Hidden files and
a campaign's summary.json are skipped. The word `run` may be left out.

Each case gets one line with its verdict. A new divergence is confirmed in a fresh worker process,
then shown with both runs side by side. A `!` marks what differs, and the `input` rows show the
inputs after the call. Tensors are cut off after 48 elements; --json has all of them.

Example:
  conform-diff corpus/paddle --target paddle --python .envs/paddle/bin/python
)"},
    Command{"fuzz", fuzz_command, "--out DIR",
            "Generate programs, and write a reduced case and a report for each bug found",
            R"(
The campaign stops at --time or --programs, whichever comes first. With neither, it runs until
Ctrl-C. Ctrl-C or SIGTERM stops it cleanly and writes the reports; a second one stops it at once. A
campaign that was stopped early exits with 2 unless it found something new, and the same command
resumes it.

Examples:
  conform-diff fuzz --fault stale-view --time 10s --out out/first
  conform-diff fuzz --target paddle --time 10m --jobs 4 --corpus corpus --out out/paddle
  conform-diff fuzz --backend mychip:backend --baseline torch-aot --time 5m --out out/mychip
  conform-diff fuzz --target ours.json --baseline torch-inductor --around train.py --out out/pass
)"},
    Command{"check", check_command, "SCRIPT|CASE [-- ARGS]",
            "Compare a script's compiled calls with eager mode, and find the layer and pass to blame",
            R"(
If the results differ, the script is reduced, which runs it many times. Ctrl-C stops the reduction
and reports what has been found so far. ARGS are passed to the script, and must come last. Instead
of a script you can give a notebook, a module with -m, a command with --exec, or a CASE, which is a
case file or a finding's folder.

Examples:
  conform-diff check train.py --out out/train -- --steps 3
  conform-diff check -m package.train -- --steps 3
  conform-diff check --exec -- torchrun --nproc-per-node 2 train.py
)"},
    Command{"merge", merge_command, "DIR... --out DIR",
            "Combine campaigns into one report, with one finding for each bug",
            R"(
It keeps the simplest case of each bug. The campaigns may have different targets, and no framework
is needed. A finding that can't be read gives a warning and exit status 2, and the rest are merged.

Example:
  conform-diff merge out/shards/* --out out/night
)"},
    Command{"compare", compare_command, "PATH... --old EXE --new EXE",
            "Run cases on two builds of a framework, and show what was fixed and what broke",
            R"(
A PATH is a case file or a folder of them. The exit status is 1 if a case broke.

Example:
  conform-diff compare corpus/paddle --old release/bin/python --new nightly/bin/python
)"},
    Command{"reduce", reduce_command, "CASE -o FILE",
            "Make a diverging case as small as possible while it still fails in the same way",
            R"(
A CASE is a case file or a finding's folder. The result names its target, so it can be run without
flags. Ctrl-C writes the smallest case found so far. A case that doesn't diverge gives status 2.

Example:
  conform-diff reduce big.json --target torch-inductor -o small.json
)"},
    Command{"repro", repro_command, "CASE", "Print a standalone Python script that reproduces a case",
            R"(
A CASE is a case file or a finding's folder. The script imports only the framework, NumPy and your
own backend, if you name one. It exits with 1 while the bug is there, 0 once it is fixed, and 125 if
it can't tell, so it works with `git bisect run`. The builtin target has no script.

The framework need not be installed, unless the case calls an op that `conform-diff ops` doesn't
list or compares several calls.

Example:
  conform-diff repro small.json --target paddle -o repro.py
)"},
    Command{"explain", explain_command, "CASE",
            "Go through a case line by line, and show where the two runs diverge",
            R"(
A CASE is a case file or a finding's folder. It first runs on the reference engine, which is
conform-diff's own implementation of eager mode. For each statement, that shows the value, shape and
strides, which tensors share memory, and which write each read sees. The case then runs on the
target, to find the first statement at which the eager and the compiled run diverge, and which of
them the reference engine agrees with. The exit status is the same as for `run`.

Example:
  conform-diff explain out/paddle/findings/ID
)"},
    Command{"eval", eval_command, "PATH...",
            "Run cases on the reference engine, conform-diff's own implementation of eager mode",
            R"(
It prints each case's outputs, its inputs after the call and the tensors that share memory, or the
error that eager mode would raise. It uses no framework, so a case that calls an op which the engine
doesn't model gives exit status 2.

Example:
  conform-diff eval case.json --dialect paddle
)"},
    Command{"generate", generate_command, "--out DIR --count N", "Write generated programs as case files",
            R"(
The files are named SEED-INDEX.json. The same flags always give the same programs, and a smaller
--count gives the first of them.

Example:
  conform-diff generate --out out/programs --count 100 --seed 7 --op index_put
)"},
    Command{"import", import_command, "PATH... --out DIR",
            "Turn libFuzzer's crashes and corpora into case files",
            R"(
A libFuzzer input NAME of fuzz-differential or fuzz-roundtrip becomes DIR/NAME.json. Give the same
--dialect and --fault flags as the fuzzer had, and use a binary built from the same source.

Example:
  conform-diff import out/libfuzzer/differential-torch/corpus --out out/cases
)"},
    Command{"accept", accept_command, "FINDING... --corpus DIR",
            "Record findings as known bugs, so that they stop failing campaigns",
            R"(
A FINDING is a folder under a campaign's findings/, or a case file. It is saved as DIR/ID.json with
an `open` record for its target. If the corpus already has the same case, that file's record is
updated instead. No other file is overwritten.

A campaign's finding is accepted from what the campaign stored, so no framework is needed. Any other
case file, or a finding accepted for another --target, is run to see how it diverges.

Example:
  conform-diff accept out/paddle/findings/* --corpus corpus/paddle
)"},
    Command{"ops", ops_command, "", "List the ops that a program may use",
            R"(
Without --target, it prints the ops that the reference engine models, as Markdown tables with the
forms and dtypes of each op in PyTorch and in Paddle.
)"},
    Command{"targets", targets_command, "[NAME...]",
            "Show which targets work on this machine, and how to install the others",
            R"(
It starts each target and prints its version, the vector instructions that it generates and any
warnings, or why it doesn't start. It also lists the planted faults and the passes of the builtin
target, and where the known bugs are installed. Given names, target files or --backend, it tries
only those, and exits with 3 if one of them doesn't start.

Example:
  conform-diff targets paddle --python .envs/paddle/bin/python
)"},
};

const Command* find_command(std::string_view name) {
  const auto* found = std::find_if(kCommands.begin(), kCommands.end(),
                                   [&](const Command& command) { return command.name == name; });
  return found == kCommands.end() ? nullptr : found;
}

constexpr std::string_view kOverviewHead = R"(Usage: conform-diff [COMMAND] [ARGUMENTS]

Finds bugs in tensor compilers, such as torch.compile and Paddle's to_static. It runs generated
programs, or your own script, eagerly and compiled, and reports where the results diverge.

Commands (the default is run):
)";

constexpr std::string_view kOverviewTail = R"(
`conform-diff COMMAND --help` explains a command and its flags. --version prints the version.

A case is a small program and its inputs in a JSON file. A target is the compiler under test; the
target `builtin` is a small compiler inside conform-diff that needs no framework. A corpus is a
folder of cases that records which bugs are known.

Results go to standard output, and warnings and progress to standard error. Set NO_COLOR to turn
colour off.

Exit status (the highest that applies):
  0: The comparison ran and found nothing new.
  1: There is a new divergence.
  2: The usage or the input is wrong, or too little could be compared. The message says which.
  3: The target doesn't start, or a script can't be isolated.
)";

std::string overview() {
  std::string text(kOverviewHead);
  for (const Command& command : kCommands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text.append(kOverviewTail);
}

// If the first argument is not a command, it is taken as a path for `run`. A bare word that names no file is
// more likely a mistyped command.
void refuse_mistyped_command(const std::string& word) {
  if (std::error_code ignored; word.starts_with('-') || word.find_first_of("./") != std::string::npos ||
                               std::filesystem::exists(word, ignored)) {
    return;
  }
  std::vector<std::string> names;
  names.reserve(kCommands.size());
  for (const Command& command : kCommands) names.emplace_back(command.name);
  throw std::invalid_argument(unknown("command or path", word, names));
}

Exit dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) throw std::invalid_argument("a command or a path is missing\n\n" + overview());
  if (arguments[0] == "--version") throw HelpRequest("conform-diff " CONFORM_VERSION "\n");
  if (arguments[0] == "help" || arguments[0] == "--help" || arguments[0] == "-h") {
    if (arguments.size() == 1 || find_command(arguments[1]) == nullptr) throw HelpRequest(overview());
    arguments = {arguments[1], "--help"};
  }
  const Command* command = find_command(arguments[0]);
  if (command != nullptr) {
    arguments.erase(arguments.begin());
  } else {
    refuse_mistyped_command(arguments[0]);
    command = kCommands.data();
  }
  Flags flags(std::move(arguments),
              fmt::format("Usage: conform-diff {} {} [FLAGS]\n\n{}.\n{}", command->name, command->operands,
                          command->summary, command->details),
              std::string(command->name));
  try {
    return command->run(flags);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}\nSee `conform-diff {} --help`.", error.what(), command->name));
  }
}

Exit exit_status(std::vector<std::string> arguments) {
  try {
    try {
      return dispatch(std::move(arguments));
    } catch (const HelpRequest& page) {
      say(page.what());
      return Exit::Clean;
    }
  } catch (const TargetError& error) {
    warn(error.what());
    return Exit::NoTarget;
  } catch (const std::exception& error) {
    warn(error.what());
    return Exit::BadInput;
  }
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  // Exceeding a file size limit then makes the write fail, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(conform::exit_status({argv + 1, argv + argc}));
}
