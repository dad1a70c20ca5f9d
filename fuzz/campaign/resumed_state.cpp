#include "fuzz/campaign/resumed_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "engine/program/options.h"
#include "engine/support/error.h"
#include "fuzz/campaign/coverage.h"

namespace conform {
namespace {

// Each shard examines its own random sample, of at most this size, of the divergences that earlier shards
// left.
constexpr std::size_t kMostCarriedDivergences = 96;

// The settings that decide what a campaign looks for, as text. A folder is resumed only if they are equal.
// Defaults are left out, so that a setting added by a later release doesn't stop an old folder from resuming.
std::string setup_of(const CampaignOptions& options, const TargetInfo& target) {
  Words words;
  const auto add = [&](bool applies, const std::string& word) {
    if (applies) words.insert(word);
  };
  add(true,
      fmt::format("target={} dialect={} device={}", target.name, to_string(target.dialect), target.device));
  for (const std::string& fault : target.faults) add(true, "fault=" + fault);
  for (const std::string& pass : options.target.disabled_passes) add(true, "disable-pass=" + pass);
  for (const std::string& op : options.generator.ops) add(true, "op=" + op);
  for (const std::string& op : options.generator.unmodelled_ops) add(true, "op=" + op);
  for (const StoredCase& seed : options.around) add(true, "around=" + digest(seed.path.filename().string()));
  for (const std::string& feature : options.without) add(true, "without=" + feature);
  for (const Construct construct : options.generator.constructs)
    add(true, fmt::format("with={}", to_string(construct)));
  add(options.generator.statements != 0, fmt::format("statements={}", options.generator.statements));
  add(options.generator.illegal_percent != GeneratorOptions().illegal_percent,
      fmt::format("illegal={}", options.generator.illegal_percent));
  if (const std::optional<int> percent = options.generator.stress_percent)
    add(true, fmt::format("stress={}", *percent));
  if (target.custom) {
    for (const auto& [key, value] : target.custom->flag_options)
      add(true, "option=" + option_text(key, value));
  }
  if (options.target.baseline) add(true, "baseline=" + options.target.baseline->name);
  add(options.vary_options, "vary-options");
  add(options.strides, "strides");
  add(options.eager_only, "eager-only");
  return join(words, " ");
}

CampaignSummary first_summary(const CampaignOptions& options, const TargetInfo& target) {
  std::random_device random;
  return {.date = date_of_now(),
          .seed = options.seed,
          .sources = {{.id = fmt::format("{:08x}{:08x}", random(), random())}},
          .coverage = empty_coverage(target.dialect),
          .checkpoint = {.setup = setup_of(options, target), .finished = false}};
}

// The findings that a new campaign inherits from an earlier one: only the new ones, with their hits and times
// reset.
std::vector<Finding> inherited_findings(std::vector<Finding> findings) {
  std::erase_if(findings, [](const Finding& finding) { return finding.known; });
  for (Finding& finding : findings) {
    finding.hits = 0;
    finding.first_seen_seconds = finding.found_seconds = 0;
  }
  return findings;
}

// Loads what an earlier campaign left in --out. Returns false if that campaign had other settings, in which
// case its findings and pending divergences are not used.
bool load_own_folder(ResumedState& resumed_state, const TargetInfo& target) {
  const CampaignOptions& options = resumed_state.options;
  if (std::error_code ignored; !std::filesystem::exists(options.out / "summary.json", ignored)) return true;
  CampaignSummary earlier;
  try {
    earlier = read_campaign(options.out, resumed_state.damage);
  } catch (const CaseError& error) {
    throw CaseError(fmt::format(
        "{}\nMove that file away to start a new campaign here, or name another --out.", error.what()));
  }
  const bool same_settings = earlier.checkpoint.setup == resumed_state.summary.checkpoint.setup;
  resumed_state.resumed = same_settings && !earlier.checkpoint.finished && earlier.sources.size() == 1 &&
                          (options.any_seed || options.seed == earlier.seed);

  // A merge has no settings of its own, so any campaign may continue in its folder.
  const bool inherits = same_settings || earlier.checkpoint.setup.empty();
  std::vector<Finding> findings = std::exchange(earlier.findings, {});
  const std::size_t unrelated = std::erase_if(
      findings, [&](const Finding& finding) { return !inherits || !is_pinned_to(finding.program, target); });
  // Known findings will come back when the corpus is replayed. Until then, only a resumed campaign lists
  // them.
  resumed_state.findings.add(resumed_state.resumed ? std::move(findings)
                                                   : inherited_findings(std::move(findings)));
  if (unrelated > 0) {
    resumed_state.warnings.push_back(
        fmt::format("{}: a campaign with other settings left {} here, which the reports will not list",
                    options.out.string(), counted(unrelated, "finding")));
  }
  if (!resumed_state.resumed) return inherits;
  earlier.checkpoint.has_rechecked_findings &=
      earlier.version == target.version && earlier.commit == target.commit &&
      !target.custom;  // The files of a user's own target may have changed.
  earlier.unreduced -= std::min(earlier.unreduced, std::exchange(earlier.checkpoint.waiting, 0));
  resumed_state.summary = std::move(earlier);
  return true;
}

void carry_over(ResumedState& resumed_state, const std::filesystem::path& folder, const TargetInfo& target) {
  std::vector<Finding> findings = inherited_findings(read_campaign(folder, resumed_state.damage).findings);
  std::erase_if(findings, [&](const Finding& finding) {
    return !is_pinned_to(finding.program, target) ||
           resumed_state.summary.retired[target.name].contains(finding.cause.id);
  });
  resumed_state.findings.add(std::move(findings));
  if (resumed_state.summary.checkpoint.has_rechecked_findings) return;
  std::ranges::move(read_stored_cases(folder / "corpus", resumed_state.warnings),
                    std::back_inserter(resumed_state.carried_samples));
  if (!resumed_state.options.reduce || resumed_state.options.eager_only) return;
  std::ranges::move(read_stored_cases(folder / "pending", resumed_state.warnings),
                    std::back_inserter(resumed_state.carried_pending));
}

// If --time and --programs are the same as before, the campaign uses up what is left of them. If they have
// changed, they count from this point.
void set_budget(ResumedState& resumed_state) {
  CampaignOptions& options = resumed_state.options;
  Checkpoint& checkpoint = resumed_state.summary.checkpoint;
  const std::string budget = fmt::format("{} s, {} programs", options.time ? options.time->count() : 0,
                                         options.programs.value_or(0));
  if (std::exchange(checkpoint.budget, budget) != budget) {
    constexpr std::int64_t kEndless = std::int64_t{1} << 47;
    checkpoint.end_seconds = options.time ? resumed_state.summary.seconds + options.time->count() : 0;
    checkpoint.end_programs =
        options.programs ? checkpoint.generated + std::min(*options.programs, kEndless) : 0;
  }
  if (options.time) options.time = std::chrono::duration<double>(checkpoint.end_seconds);
  if (options.programs) options.programs = checkpoint.end_programs;
}

}  // namespace

ResumedState open_campaign(const CampaignOptions& options, const TargetInfo& target) {
  ResumedState resumed_state{.options = options, .summary = first_summary(options, target)};
  const bool inherits = load_own_folder(resumed_state, target);
  for (const std::filesystem::path& folder : options.carry) carry_over(resumed_state, folder, target);
  if (inherits && !options.eager_only && (options.reduce || resumed_state.resumed))
    resumed_state.pending = read_stored_cases(options.out / "pending", resumed_state.warnings);
  resumed_state.samples = read_stored_cases(options.out / "corpus", resumed_state.warnings);
  for (std::vector<StoredCase>* cases :
       {&resumed_state.pending, &resumed_state.carried_pending, &resumed_state.carried_samples})
    std::erase_if(*cases, [&](const StoredCase& stored) { return !is_pinned_to(stored.program, target); });

  CampaignSummary& summary = resumed_state.summary;
  resumed_state.options.seed = summary.seed;
  std::ranges::shuffle(resumed_state.carried_pending, std::mt19937_64(summary.seed));
  resumed_state.carried_pending.resize(
      std::min(resumed_state.carried_pending.size(), kMostCarriedDivergences));
  summary.faults = {target.faults.begin(), target.faults.end()};
  summary.command = options.command;
  summary.fail_on = options.fail_on;
  SourceSummary source = source_of(target, options.command);
  source.id = summary.sources[0].id;
  source.seed = summary.seed;
  summary.sources = {source};
  summary.shortfalls = std::move(resumed_state.damage);
  name_sources(summary);
  set_budget(resumed_state);
  return resumed_state;
}

}  // namespace conform
