#include "oracle/findings/summary.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

namespace conform {
namespace {

// Past 500 different rules, the rest are counted as "others".
void count_rule(Counts& rules, const std::string& rule, std::int64_t count) {
  constexpr std::size_t kMostRules = 500;
  rules[rules.size() < kMostRules || rules.contains(rule) ? rule : "others"] += count;
}

void add_counts(Counts& total, const Counts& part) {
  for (const auto& [name, count] : part) total[name] += count;
}

}  // namespace

bool CampaignSummary::has_failed() const {
  return std::ranges::any_of(findings, [this](const Finding& finding) { return is_failed_by(finding); });
}

SourceSummary source_of(const TargetInfo& target, const std::string& command) {
  return {.target = target.name,
          .version = target.version,
          .commit = target.commit,
          .command = command,
          .vector_isa = target.vector_isa,
          .warnings = target.warnings};
}

bool add_coverage(Coverage& total, const Coverage& part) {
  bool rose = false;
  const auto add = [&rose](Counts& sums, const Counts& counts) {
    for (const auto& [name, count] : counts) {
      std::int64_t& sum = sums[name];
      rose = rose || (sum == 0 && count > 0);
      sum += count;
    }
  };
  add(total.ops, part.ops);
  add(total.hazards, part.hazards);
  for (const auto& [write, counts] : part.writes) add(total.writes[write], counts);
  add_counts(total.calls, part.calls);
  return rose;
}

void name_sources(CampaignSummary& summary) {
  const auto listed = [&](std::string SourceSummary::*field) {
    Words words;
    for (const SourceSummary& source : summary.sources) {
      if (!(source.*field).empty()) words.insert(source.*field);
    }
    return join(words);
  };
  summary.target = listed(&SourceSummary::target);
  summary.version = listed(&SourceSummary::version);
  summary.commit = listed(&SourceSummary::commit);
}

std::string date_of_now() { return fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(std::time(nullptr))); }

bool count_program(CampaignSummary& summary, const Judgement& judgement) {
  const std::string verdict(to_string(judgement.verdict));
  const bool failed = judgement.verdict == Verdict::Error;
  ++summary.verdicts[verdict];
  if (!failed && judgement.execution.eager.end != Observation::End::NotRun) ++summary.programs;
  if (judgement.mismatch != ReferenceMismatch::None) ++summary.reference_mismatches;
  if (judgement.reference.status == Reference::Status::Illegal) ++summary.illegal_verdicts[verdict];
  if (judgement.rule.empty()) return false;
  Counts& rules = summary.rules[verdict];
  const std::size_t before = rules.size();
  count_rule(rules, failed ? error_gist(judgement.rule) : judgement.rule, 1);
  return rules.size() > before;
}

void count_reduction(CampaignSummary& summary, const ReductionSummary& reduction) {
  constexpr std::size_t kMostReductions = 1000;
  if (summary.reductions.size() < kMostReductions) summary.reductions.push_back(reduction);
}

void add_pattern_coverage(PatternCoverage& total, const PatternCoverage& part) {
  total.registered = std::max(total.registered, part.registered);
  total.fired.insert(part.fired.begin(), part.fired.end());
  for (const Words* names : {&part.enabled, &part.fired}) total.enabled.insert(names->begin(), names->end());
}

void add_campaign(CampaignSummary& total, const CampaignSummary& part) {
  if (total.sources.empty()) total.seed = part.seed;
  total.fail_on =
      total.sources.empty() ? part.fail_on : std::max(total.fail_on, part.fail_on, is_more_harmful);
  total.sources.insert(total.sources.end(), part.sources.begin(), part.sources.end());
  total.faults.insert(part.faults.begin(), part.faults.end());
  total.programs += part.programs;
  total.seconds += part.seconds;
  total.reduction_seconds += part.reduction_seconds;
  total.reference_mismatches += part.reference_mismatches;
  total.unconfirmed += part.unconfirmed;
  total.unreduced += part.unreduced;
  total.compiles += part.compiles;
  if (part.reached) total.reached = total.reached.value_or(0) + *part.reached;
  total.reach_unknown += part.reach_unknown;
  add_costs(total.steps, part.steps);
  add_counts(total.verdicts, part.verdicts);
  add_counts(total.illegal_verdicts, part.illegal_verdicts);
  for (const auto& [verdict, rules] : part.rules) {
    for (const auto& [rule, count] : rules) count_rule(total.rules[verdict], rule, count);
  }
  for (const auto& [target, ids] : part.retired) total.retired[target].insert(ids.begin(), ids.end());
  add_coverage(total.coverage, part.coverage);
  add_pattern_coverage(total.patterns, part.patterns);
  for (const ReductionSummary& reduction : part.reductions) count_reduction(total, reduction);
  for (const MismatchSummary& mismatch : part.mismatches) {
    const auto same = std::ranges::find(total.mismatches, mismatch.id, &MismatchSummary::id);
    same == total.mismatches.end() ? total.mismatches.push_back(mismatch) : void(same->hits += mismatch.hits);
  }
  for (const FixedSummary& fixed : part.fixed) {
    const auto is_same = [&](const FixedSummary& listed) {
      return listed.id == fixed.id && listed.target == fixed.target &&
             std::filesystem::path(listed.path).filename() == std::filesystem::path(fixed.path).filename();
    };
    if (std::ranges::none_of(total.fixed, is_same)) total.fixed.push_back(fixed);
  }
}

}  // namespace conform
