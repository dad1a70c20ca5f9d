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
  std::string_view details;  // Whole lines.
};

// The first is the default.
constexpr std::array kCommands = {
    Command{"run", run_command, "PATH...", "Replay case files, and folders of them, eagerly and compiled",
            "A new divergence is confirmed in a fresh worker, then shown with both runs side by side.\n"
            "  conform-diff corpus/paddle --target paddle --python .envs/paddle/bin/python\n"},
    Command{"fuzz", fuzz_command, "--out DIR", "Generate programs and keep a minimal report of each finding",
            "Without --time or --programs it runs until Ctrl-C. If it is stopped early, the same command "
            "resumes.\n"
            "  conform-diff fuzz --fault stale-view --time 10s --out out/first\n"
            "  conform-diff fuzz --target paddle --time 10m --jobs 4 --corpus corpus --out out/paddle\n"
            "  conform-diff fuzz --backend mychip:backend --baseline torch-aot --time 5m --out out/mychip\n"},
    Command{"check", check_command, "SCRIPT|CASE [-- ARGS]",
            "Compare a script's compiled calls with eager mode, and find the lines to blame",
            "The script is run many times. ARGS are its own, and come last. Ctrl-C keeps the best so far.\n"
            "  conform-diff check train.py --out out/train -- --steps 3\n"},
    Command{"merge", merge_command, "DIR... --out DIR", "Join campaigns by cause, into one report",
            "It keeps the smallest case of each cause, and needs no framework.\n"
            "  conform-diff merge out/shards/* --out out/night\n"},
    Command{"compare", compare_command, "PATH... --old EXE --new EXE",
            "Replay cases on two builds of a framework, and show what was fixed and what broke",
            "The exit status is 1 if a case broke.\n"
            "  conform-diff compare corpus/paddle --old release/bin/python --new nightly/bin/python\n"},
    Command{"reduce", reduce_command, "CASE -o FILE", "Minimize a diverging case, keeping the same symptom",
            "Ctrl-C writes the smallest case so far.\n"
            "  conform-diff reduce big.json --target torch-inductor -o small.json\n"},
    Command{"repro", repro_command, "CASE", "Print a standalone Python script for a case",
            "The script exits 1 while the bug is there, 0 once it is fixed, and 125 if it could not tell.\n"
            "  conform-diff repro small.json --target paddle -o repro.py\n"},
    Command{
        "explain", explain_command, "CASE", "Go through a case line by line, and show where the runs part",
        "For each statement: its value and layout, who shares its memory, and which write each read sees.\n"
        "  conform-diff explain out/paddle/findings/ID\n"},
    Command{"eval", eval_command, "PATH...", "Run cases on the reference engine alone",
            "It needs no framework.\n"
            "  conform-diff eval case.json --dialect paddle\n"},
    Command{"generate", generate_command, "--out DIR --count N", "Write generated programs as case files",
            "The same flags give the same programs, in files named SEED-INDEX.json.\n"
            "  conform-diff generate --out out/programs --count 100 --seed 7 --op index_put\n"},
    Command{
        "import", import_command, "PATH... --out DIR", "Turn libFuzzer's crashes and corpora into case files",
        "An input NAME of fuzz-differential or fuzz-roundtrip becomes DIR/NAME.json. Give the fuzzer's own\n"
        "--dialect and --fault flags, and use a binary built from the same source.\n"
        "  conform-diff import out/libfuzzer/differential-torch/corpus --out out/cases\n"},
    Command{
        "accept", accept_command, "FINDING... --corpus DIR", "Record findings as known",
        "A FINDING is a folder under a campaign's findings/, or a case file. One that no campaign lists is\n"
        "replayed to learn its kinds.\n"
        "  conform-diff accept out/paddle/findings/* --corpus corpus/paddle\n"},
    Command{"ops", ops_command, "", "List the ops that a program may use",
            "Prints a Markdown table for each family, with the forms and dtypes of both dialects.\n"
            "With --target it lists the framework's own: those that are modelled, only called, or left out "
            "and why.\n"},
    Command{"targets", targets_command, "[NAME...]",
            "Show which targets work here, and how to get the others",
            "With names, target files or --backend it tries only those, and exits 3 if one doesn't start.\n"
            "  conform-diff targets paddle --python .envs/paddle/bin/python\n"},
};

const Command* find_command(std::string_view name) {
  const auto* found = std::find_if(kCommands.begin(), kCommands.end(),
                                   [&](const Command& command) { return command.name == name; });
  return found == kCommands.end() ? nullptr : found;
}

std::string overview() {
  std::string text =
      "Usage: conform-diff [COMMAND] [ARGUMENTS]\n\n"
      "Finds tensor programs of in-place, view and dtype-changing ops whose results differ between eager\n"
      "and compiled execution.\n\nCommands (the default is run):\n";
  for (const Command& command : kCommands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\n`conform-diff COMMAND --help` lists a command's flags; --version prints the version.\n"
         "Exit status: 0 nothing new, 1 a new divergence, 2 bad usage or input, or too little compared,\n"
         "3 the target doesn't start.\n";
}

// A first word that is no command is a path for `run`, unless it is more likely a typo.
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
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  return static_cast<int>(conform::exit_status({argv + 1, argv + argc}));
}
