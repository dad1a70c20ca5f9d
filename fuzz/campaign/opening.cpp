#include "fuzz/campaign/opening.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "engine/support/messages.h"
#include "fuzz/campaign/exercise.h"

namespace conform {
namespace {

// Each shard takes its own draw of what all the shards before it have left.
constexpr std::size_t kMostCarriedLeads = 96;

// Campaigns that differ in none of this look for the same things. Defaults are left out, so that a setting
// that a later release adds keeps no folder from resuming.
std::string setup_of(const CampaignOptions& options, const TargetInfo& target) {
  Words words;
  const auto add = [&](bool applies, const std::string& word) {
    if (applies) add_word(words, word);
  };
  add(true,
      fmt::format("target={} dialect={} device={}", target.name, to_string(target.dialect), target.device));
  for (const std::string& fault : target.faults) add(true, "fault=" + fault);
  for (const std::string& pass : options.target.disabled_passes) add(true, "disable-pass=" + pass);
  for (const std::string& op : options.generator.ops) add(true, "op=" + op);
  for (const IdeaEntry& idea : kIdeas)
    add(!(options.ideas.*idea.is_on), fmt::format("without={}", idea.name));
  add(options.generator.statements != 0, fmt::format("statements={}", options.generator.statements));
  add(options.generator.illegal_percent != GeneratorOptions().illegal_percent,
      fmt::format("illegal={}", options.generator.illegal_percent));
  add(options.strides, "strides");
  add(options.eager_only, "eager-only");
  return join(words, " ");
}

CampaignSummary first_summary(const CampaignOptions& options, const TargetInfo& target) {
  std::random_device random;
  return {.seed = options.seed,
          .sources = {{.id = fmt::format("{:08x}{:08x}", random(), random())}},
          .exercised = blank_exercise(target.dialect),
          .checkpoint = {.setup = setup_of(options, target), .finished = false}};
}

// Says whether what the folder holds is this campaign's to take up.
bool take_own_folder(Opening& opening, const TargetInfo& target) {
  const CampaignOptions& options = opening.options;
  if (std::error_code ignored; !std::filesystem::exists(options.out / "summary.json", ignored)) return true;
  StoredCampaign stored;
  try {
    stored = read_campaign(options.out);
  } catch (const CampaignError& error) {
    throw CampaignError(
        fmt::format("{}\nMove that file away to start afresh, or name another --out.", error.what()));
  }
  CampaignSummary& earlier = stored.summary;
  const bool alike = earlier.checkpoint.setup == opening.summary.checkpoint.setup;
  opening.resumed = alike && !earlier.checkpoint.finished && earlier.sources.size() == 1 &&
                    (options.any_seed || options.seed == earlier.seed);
  opening.damage = std::move(stored.damage);

  const bool inherits = alike || earlier.checkpoint.setup.empty();
  int strangers = 0;
  for (Finding& finding : stored.findings) {
    const bool fits = is_pinned_to(finding.program, target) && inherits;
    // A known one comes from the corpus again. Until then, only a resumed campaign lists it.
    if (fits && (opening.resumed || !finding.summary.known)) opening.findings.push_back(std::move(finding));
    strangers += fits ? 0 : 1;
  }
  if (strangers > 0) {
    opening.warnings.push_back(
        fmt::format("{}: a campaign with other settings left {} here, which the reports will not list",
                    options.out.string(), counted(strangers, "finding")));
  }
  if (!opening.resumed) return inherits;
  earlier.checkpoint.took_over &= earlier.version == target.version && earlier.commit == target.commit;
  earlier.findings.clear();
  earlier.unreduced -= std::min(earlier.unreduced, std::exchange(earlier.checkpoint.waiting, 0));
  opening.summary = std::move(earlier);
  return true;
}

void carry_over(Opening& opening, const std::filesystem::path& folder, const TargetInfo& target) {
  StoredCampaign stored = read_campaign(folder);
  opening.damage.insert(opening.damage.end(), stored.damage.begin(), stored.damage.end());
  const std::size_t earlier = opening.findings.size();
  const Words& retired = opening.summary.retired[target.name];
  for (Finding& finding : stored.findings) {
    FindingSummary& summary = finding.summary;
    if (finding.has_cause()) summary.id = summary.cause.id;  // A merge may have added the target's name.
    const auto is_same = [&](const Finding& held) {
      const bool from_elsewhere = &held < opening.findings.data() + earlier;
      return held.summary.id == summary.id ||
             (from_elsewhere && same_cause(held.summary.cause, summary.cause));
    };
    if (summary.known || !is_pinned_to(finding.program, target) ||
        std::ranges::any_of(opening.findings, is_same) || std::ranges::count(retired, summary.id) > 0)
      continue;
    summary.hits = 0;
    opening.findings.push_back(std::move(finding));
  }
  if (opening.summary.checkpoint.took_over) return;
  std::ranges::move(read_stored_cases(folder / "corpus", opening.warnings),
                    std::back_inserter(opening.carried_samples));
  if (!opening.options.reduce || opening.options.eager_only) return;
  std::ranges::move(read_stored_cases(folder / "pending", opening.warnings),
                    std::back_inserter(opening.carried_pending));
}

// A budget that was cut short goes on. Any other starts now.
void set_budget(Opening& opening) {
  CampaignOptions& options = opening.options;
  Checkpoint& checkpoint = opening.summary.checkpoint;
  const std::string budget = fmt::format("{} s, {} programs", options.time ? options.time->count() : 0,
                                         options.programs.value_or(0));
  if (std::exchange(checkpoint.budget, budget) != budget) {
    constexpr std::int64_t kEndless = std::int64_t{1} << 47;
    checkpoint.end_seconds = options.time ? opening.summary.seconds + options.time->count() : 0;
    checkpoint.end_programs =
        options.programs ? checkpoint.generated + std::min(*options.programs, kEndless) : 0;
  }
  if (options.time) options.time = std::chrono::duration<double>(checkpoint.end_seconds);
  if (options.programs) options.programs = checkpoint.end_programs;
}

}  // namespace

Opening open_campaign(const CampaignOptions& options, const TargetInfo& target) {
  Opening opening{.options = options, .summary = first_summary(options, target)};
  const bool inherits = take_own_folder(opening, target);
  opening.rechecks_findings = !opening.summary.checkpoint.took_over && !options.eager_only;
  for (const std::filesystem::path& folder : options.carry) carry_over(opening, folder, target);
  for (Finding& finding : opening.findings) {
    FindingSummary& summary = finding.summary;
    if (opening.resumed && summary.hits > 0) continue;
    summary.hits = 0;
    summary.first_seen_seconds = summary.found_seconds = 0;
  }
  if (inherits && !options.eager_only && (options.reduce || opening.resumed))
    opening.pending = read_stored_cases(options.out / "pending", opening.warnings);
  opening.samples = read_stored_cases(options.out / "corpus", opening.warnings);
  for (std::vector<StoredCase>* cases :
       {&opening.pending, &opening.carried_pending, &opening.carried_samples})
    std::erase_if(*cases, [&](const StoredCase& stored) { return !is_pinned_to(stored.program, target); });

  CampaignSummary& summary = opening.summary;
  opening.options.seed = summary.seed;
  std::ranges::shuffle(opening.carried_pending, std::mt19937_64(summary.seed));
  opening.carried_pending.resize(std::min(opening.carried_pending.size(), kMostCarriedLeads));
  summary.faults = target.faults;
  summary.command = options.command;
  SourceSummary source = source_of(target, options.command);
  source.id = summary.sources[0].id;
  source.seed = summary.seed;
  summary.sources = {source};
  summary.shortfalls = std::move(opening.damage);
  name_sources(summary);
  set_budget(opening);
  return opening;
}

}  // namespace conform
