#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "cli/around.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/generator_flags.h"
#include "cli/installation.h"
#include "cli/op_names.h"
#include "cli/progress.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "oracle/findings/corpus.h"
#include "reports/columns.h"
#include "reports/overview.h"

namespace conform {
namespace {

constexpr const char* kWithoutHelp =
    "Switch off a feature of the fuzzer, to measure what it contributes. Can be repeated.\n"
    "packing: compile several programs as one function\n"
    "shortcuts: use the target's fast paths to compile\n"
    "observable: prefer programs in which a bug would show\n"
    "novelty: prefer programs unlike those already tested\n"
    "steering: avoid known bugs and unsupported ops\n"
    "cheap-reduction: reduce with packs, fast paths and an earlier stage\n"
    "models: match findings against simulated bugs\n"
    "blame: find the stage and the passes that have the bug\n"
    "generalizing: vary a reduced case to learn what the bug needs\n"
    "called-ops: generate ops that the engine doesn't model\n"
    "custom-ops: generate custom ops\n"
    "stress: generate programs that stress code generation\n"
    "A construct that --with takes can be switched off too.";

void declare_feature_switches(Flags& flags, Words& without) {
  std::vector<std::string> names = construct_names();
  names.insert(names.begin(), kFeatureSwitchNames.begin(), kFeatureSwitchNames.end());
  const auto switch_off = [&without, names](const std::string& name) {
    if (std::ranges::count(names, name) == 0) throw UsageError(unknown("feature", name, names));
    without.insert(name);
  };
  flags.option("without", "FEATURE", kWithoutHelp, switch_off, Flags::Count::Repeatable);
}

// If no target is named, the campaign runs on builtin. With a corpus of a framework's bugs, the user has
// almost certainly forgotten --target.
void refuse_corpus_of_framework(const std::vector<std::filesystem::path>& corpus) {
  std::string meant;
  for (const std::filesystem::path& path : list_corpus(corpus)) {
    Case program;
    try {
      program = read_case(path);
    } catch (const CaseError&) {
      continue;  // The campaign reports it.
    }
    if (program.target == kBuiltin || !program.faults.empty() || program.known.contains(kBuiltin)) return;
    if (!program.known.empty()) meant = program.known.begin()->first;
    if (!program.target.empty()) meant = program.target;
  }
  if (!meant.empty())
    throw UsageError(
        fmt::format("the corpus is for a framework, but no target is named: add --target {}", meant));
}

CampaignOptions parse_campaign(Flags& flags) {
  CampaignOptions options{.command = flags.command_line()};
  std::optional<std::uint64_t> seed;
  std::vector<std::string> carry;
  std::string out;
  std::vector<std::string> corpus;
  std::vector<std::string> around;
  bool no_reduce = false;
  TargetFlags target;
  flags.text(
      "out", "DIR", out,
      "The folder for the findings and reports. If it holds an earlier campaign, that campaign's reports are "
      "replaced. Any other folder is refused if it has files that the campaign would overwrite.",
      Flags::Count::Required);
  flags.duration("time", options.time, "Stop after this long, including start-up and reduction.");
  flags.integer("programs", options.programs, 1, kAnyCount, "Stop after this many generated programs.");
  flags.integer("seed", seed, 0, kAnySeed,
                "The random seed. The default is a new one, which is printed and saved in summary.json.");
  flags.integer("jobs,j", options.jobs, 1, kMostJobs,
                "How many programs to run in parallel, each in its own worker process. The default is 1.");
  flags.list("corpus", "DIR", corpus,
             "A folder of cases to run first. The bugs that they record count as known, and don't fail the "
             "campaign. An installed conform-diff uses its own corpus by default.");
  flags.list(
      "around", "PATH", around,
      "Test programs near this case, the cases in this folder, or the graphs that this script compiles. "
      "A script runs isolated, for at most --timeout, and gets the arguments after `--`.");
  flags.list("carry", "DIR", carry,
             "The folder of an earlier campaign or merge. Its new findings are checked again, and keep their "
             "ids and stay new unless they have been fixed or accepted.");
  target.declare(flags);
  flags.toggle("ignore-known", options.ignore_known,
               "Treat every finding as new, even if the corpus records it.");
  flags.option("fail-on", "HARM",
               "Exit with 1 only for a new finding that is at least this severe; milder ones are still "
               "reported. From the most severe: " +
                   join(harm_words()) +
                   ". With illegal-accepted, only eager mode raises an error. With loud-rejection (a compile "
                   "error), only the compiled run does. The default is any. A merge fails on whatever one of "
                   "its campaigns would fail on.",
               [&](const std::string& word) { options.fail_on = parse_harm(word); });
  flags.toggle("no-reduce", no_reduce,
               "Don't reduce or diagnose findings: report them as they were generated.");
  flags.toggle("strides", options.strides, kStridesHelp);
  flags.toggle("eager-only", options.eager_only, kEagerOnlyHelp);
  flags.toggle(
      "vary-options", options.vary_options,
      "Compile with random values for the compiler options that the target file lists under `vary`.");
  declare_generator(flags, options.generator);
  declare_feature_switches(flags, options.without);
  const std::vector<std::string> script_arguments = flags.parse_many("", 0);
  if (!script_arguments.empty() && std::ranges::none_of(around, is_script))
    throw UsageError("unexpected argument " + quote(script_arguments.front()));

  options.out = out;
  options.corpus.assign(corpus.begin(), corpus.end());
  options.reduce = !no_reduce;
  options.carry.assign(carry.begin(), carry.end());
  options.seed = seed.value_or(std::random_device()());
  options.any_seed = !seed;
  target.scope = options.generator.scope;
  options.target = target.resolve();
  if (!target.name_a_target()) refuse_corpus_of_framework(options.corpus);
  resolve_op_names(options.generator, options.target);
  options.around = read_seeds(around, script_arguments, options.target);
  // The baseline already excuses the known bugs, and replaying them would take most of a short campaign.
  const bool is_gate = !around.empty() && options.target.baseline;
  const bool needs_known = corpus.empty() && !options.ignore_known && !options.eager_only && !is_gate;
  if (const auto installed = installed_corpus();
      installed && needs_known && options.target.name != kBuiltin) {
    options.corpus = {*installed / to_string(options.target.dialect)};
    // The cases that need a runtime have their own folder, so that the framework's can be run without it.
    const FrameworkTarget* framework = framework_of(options.target);
    if (framework != nullptr && !framework->setup.empty() &&
        std::filesystem::exists(*installed / framework->setup))
      options.corpus.push_back(*installed / framework->setup);
  }
  return options;
}

std::string finding_text(const Finding& finding, const std::filesystem::path& out) {
  const TerminalStyle style = output_style();
  return finding_heading(finding, out) +
         indented(describe(finding.program, finding.judgement, {style.colour, style.width - 2}), 2) + "\n";
}

}  // namespace

Exit fuzz_command(Flags& flags) {
  const CampaignOptions options = parse_campaign(flags);
  ProgressLine line;
  CampaignHooks hooks{.stop = stop_on_interrupt()};
  hooks.opened = [&](const CampaignSummary& summary, bool resumed) {
    line.clear();
    const std::string& isa = summary.sources[0].vector_isa;
    say(fmt::format("fuzzing {} ({}{}){}{}, seed {}{}\n", summary.target, printable(summary.version),
                    isa.empty() ? "" : ", vector instructions: " + printable(isa),
                    summary.faults.empty() ? "" : " with the planted faults ", join(summary.faults),
                    summary.seed, options.time || options.programs ? "" : ", until Ctrl-C"));
    if (!options.around.empty()) say(fmt::format("around {}\n", counted(options.around.size(), "case")));
    if (resumed)
      say(fmt::format("resuming after {} in {}\n", counted(summary.programs, "program"),
                      duration_text(summary.seconds)));
  };
  hooks.progress = [&](const CampaignProgress& progress) { line.update(progress); };
  hooks.finding = [&](const Finding& finding) {
    // The corpus has hundreds of known bugs, which would bury the new ones. The reports list them.
    if (finding.known) return;
    line.clear();
    say(finding_text(finding, options.out));
  };
  hooks.warning = [&](const std::string& message) {
    line.clear();
    warn(message);
  };

  const CampaignProgress result = run_campaign(options, hooks);
  line.clear();
  say(fmt::format("{}\nreport: {}\n", progress_text(result),
                  printable((options.out / "index.html").string())));
  for (const std::string& why : result.shortfalls) warn(why);
  if (!result.shortfalls.empty()) return Exit::BadInput;
  return result.has_failed ? Exit::NewDivergence : Exit::Clean;
}

}  // namespace conform
