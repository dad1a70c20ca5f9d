#include "oracle/findings/summary.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/support/json.h"
#include "engine/support/messages.h"
#include "oracle/verdict/verdict.h"

namespace conform {
namespace {

double to_milliseconds(double seconds) { return std::round(seconds * 1000) / 1000; }

Json verdicts_json(const std::map<std::string, std::int64_t>& counts) {
  Json verdicts = Json::object();
  for (int i = 0; i <= static_cast<int>(Verdict::Error); ++i) {
    verdicts[std::string(to_string(static_cast<Verdict>(i)))] = 0;
  }
  for (const auto& [verdict, count] : counts) verdicts[verdict] = count;
  return verdicts;
}

Json sources_json(const std::vector<SourceSummary>& sources) {
  Json list = Json::array();
  for (const SourceSummary& source : sources) {
    list.push_back({{"id", source.id},
                    {"target", source.target},
                    {"version", source.version},
                    {"commit", source.commit},
                    {"command", source.command},
                    {"seed", source.seed},
                    {"programs", source.programs},
                    {"seconds", to_milliseconds(source.seconds)},
                    {"vector_isa", source.vector_isa},
                    {"warnings", source.warnings}});
  }
  return list;
}

Json checkpoint_json(const Checkpoint& checkpoint) {
  return {{"setup", checkpoint.setup},
          {"budget", checkpoint.budget},
          {"end_seconds", checkpoint.end_seconds},
          {"end_programs", checkpoint.end_programs},
          {"generated", checkpoint.generated},
          {"next_program", checkpoint.next_program},
          {"waiting", checkpoint.waiting},
          {"took_over", checkpoint.took_over}};
}

}  // namespace

std::string summary_json(const CampaignSummary& summary) {
  Json findings = Json::array();
  for (const FindingSummary& finding : summary.findings) {
    findings.push_back(
        {{"id", finding.id},
         {"kinds", finding.kinds},
         {"hits", finding.hits},
         {"first_seen_seconds", to_milliseconds(finding.first_seen_seconds)},
         {"status", finding.known ? "known" : "new"},
         {"found_seconds", to_milliseconds(finding.found_seconds)},
         {"issue", finding.issue},
         {"target", summary.target_of(finding.target)},
         {"cause", finding.cause.showings.empty() ? Json() : Json::parse(print_cause(finding.cause))}});
  }
  Json fixed = Json::array();
  for (const FixedSummary& entry : summary.fixed) {
    fixed.push_back({{"id", entry.id},
                     {"case", entry.path},
                     {"issue", entry.issue},
                     {"target", summary.target_of(entry.target)}});
  }
  Json reductions = Json::array();
  for (const ReductionSummary& reduction : summary.reductions) {
    reductions.push_back({{"statements", reduction.statements},
                          {"compiles", reduction.compiles},
                          {"diagnosis", reduction.diagnosis}});
  }
  Json gaps = Json::array();
  for (const GapSummary& gap : summary.gaps) {
    gaps.push_back({{"id", gap.id}, {"hits", gap.hits}, {"description", gap.description}});
  }
  const Json json = {{"target", summary.target},
                     {"version", summary.version},
                     {"faults", summary.faults},
                     {"seed", summary.seed},
                     {"programs", summary.programs},
                     {"seconds", to_milliseconds(summary.seconds)},
                     {"reduction_seconds", to_milliseconds(summary.reduction_seconds)},
                     {"verdicts", verdicts_json(summary.verdicts)},
                     {"illegal_verdicts", verdicts_json(summary.illegal_verdicts)},
                     {"rules", summary.rules},
                     {"reference_gaps", summary.reference_gaps},
                     {"unconfirmed", summary.unconfirmed},
                     {"unreduced", summary.unreduced},
                     {"findings", findings},
                     {"fixed", fixed},
                     {"retired", summary.retired},
                     {"gaps", gaps},
                     {"compiles", summary.compiles},
                     {"reductions", reductions},
                     {"commit", summary.commit},
                     {"command", summary.command},
                     {"campaigns", sources_json(summary.sources)},
                     {"exercised",
                      {{"ops", summary.exercised.ops},
                       {"writes", summary.exercised.writes},
                       {"hazards", summary.exercised.hazards}}},
                     {"shortfalls", summary.shortfalls},
                     {"finished", summary.checkpoint.finished},
                     {"checkpoint", checkpoint_json(summary.checkpoint)}};
  return dump(json, 2) + "\n";
}

SourceSummary source_of(const TargetInfo& target, const std::string& command) {
  return {.target = target.name,
          .version = target.version,
          .commit = target.commit,
          .command = command,
          .vector_isa = target.vector_isa,
          .warnings = target.warnings};
}

void count_rule(Counts& rules, const std::string& rule, std::int64_t count) {
  constexpr std::size_t kMostRules = 500;
  rules[rules.size() < kMostRules || rules.contains(rule) ? rule : "others"] += count;
}

bool add_exercise(Exercise& total, const Exercise& part) {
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
  return rose;
}

void name_sources(CampaignSummary& summary) {
  const auto listed = [&](std::string SourceSummary::*field) {
    Words words;
    for (const SourceSummary& source : summary.sources) {
      if (!(source.*field).empty()) add_word(words, source.*field);
    }
    return join(words);
  };
  summary.target = listed(&SourceSummary::target);
  summary.version = listed(&SourceSummary::version);
  summary.commit = listed(&SourceSummary::commit);
}

std::map<std::string, std::string> report_files(const CampaignSummary& summary) {
  return {{"junit.xml", junit_xml(summary)},
          {"index.html", index_html(summary)},
          {"summary.md", job_summary(summary)}};
}

}  // namespace conform
