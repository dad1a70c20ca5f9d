#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/generator_flags.h"
#include "cli/installation.h"
#include "cli/progress.h"
#include "cli/target_flags.h"
#include "engine/program/case_file.h"
#include "engine/support/messages.h"
#include "oracle/findings/corpus.h"
#include "reports/columns.h"
#include "reports/overview.h"

namespace conform {
namespace {

void declare_ideas(Flags& flags, Words& without) {
  std::vector<std::string> names(kIdeaNames.begin(), kIdeaNames.end());
  names.insert(names.end(), kConstructNames.begin(), kConstructNames.end());
  const auto switch_off = [&without, names](const std::string& name) {
    if (std::ranges::count(names, name) == 0) throw UsageError(unknown("idea", name, names));
    without.insert(name);
  };
  flags.option("without", "IDEA", "for benchmarks, switch off one of: " + join(names), switch_off,
               Flags::Count::Repeatable);
}

// With no target named the campaign would be on builtin, where such a corpus says nothing.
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
        fmt::format("the corpus is of a framework, and no target is named: add --target {}", meant));
}

CampaignOptions parse_campaign(Flags& flags) {
  constexpr std::uint64_t kMostJobs = 1024;
  CampaignOptions options{.command = flags.command_line()};
  std::optional<std::uint64_t> seed;
  std::vector<std::string> carry;
  std::string out;
  std::vector<std::string> corpus;
  bool no_reduce = false;
  TargetFlags target;
  flags.text("out", "DIR", out, "the folder for findings and reports", Flags::Count::Required);
  flags.duration("time", options.time, "stop after this long: 90s, 10m, 1h30m");
  flags.integer("programs", options.programs, 1, kAnyCount, "stop after this many generated programs");
  flags.integer("seed", seed, 0, kAnySeed, "the seed (default: a new one, which is printed)");
  flags.integer("jobs,j", options.jobs, 1, kMostJobs, "programs to run at once (default: 1)");
  flags.list("corpus", "DIR", corpus,
             "cases to replay first; causes that they record are not new (default: those installed)");
  flags.list("carry", "DIR", carry,
             "an earlier campaign or merge, whose new findings stay new and keep their ids");
  target.declare(flags);
  flags.toggle("ignore-known", options.ignore_known, "treat every finding as new");
  flags.option(
      "fail-on", "HARM",
      "only a new finding of this harm or worse gives status 1: " + join(harm_words()) + " (default: any)",
      [&](const std::string& word) { options.fail_on = parse_harm(word); });
  flags.toggle("no-reduce", no_reduce, "only judge: leave findings as they were generated");
  flags.toggle("strides", options.strides, "compare the outputs' strides too");
  flags.toggle("eager-only", options.eager_only, "compile nothing: compare the engine with eager mode");
  flags.toggle("vary-options", options.vary_options, "compile with random settings of the target's options");
  declare_generator(flags, options.generator);
  declare_ideas(flags, options.without);
  flags.parse();

  options.out = out;
  options.corpus.assign(corpus.begin(), corpus.end());
  options.reduce = !no_reduce;
  options.carry.assign(carry.begin(), carry.end());
  options.seed = seed.value_or(std::random_device()());
  options.any_seed = !seed;
  target.scope = options.generator.scope;
  options.target = target.resolve();
  if (!target.name_a_target()) refuse_corpus_of_framework(options.corpus);
  const bool needs_known = corpus.empty() && !options.ignore_known && !options.eager_only;
  if (const auto installed = installed_corpus(); installed && needs_known && options.target.name != kBuiltin)
    options.corpus = {*installed / to_string(options.target.dialect)};
  return options;
}

std::string finding_text(const Finding& finding, const std::filesystem::path& out) {
  std::string heading = finding_heading(finding, out);
  if (finding.known) return heading;
  const TerminalStyle style = output_style();
  return heading +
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
    if (resumed)
      say(fmt::format("resuming after {} in {}\n", counted(summary.programs, "program"),
                      duration_text(summary.seconds)));
  };
  hooks.progress = [&](const CampaignProgress& progress) { line.update(progress); };
  hooks.finding = [&](const Finding& finding) {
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
