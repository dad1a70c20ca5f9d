#include <algorithm>
#include <cmath>

#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "oracle/findings/summary.h"
#include "oracle/findings/upgrade.h"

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
          {"in_doubt", checkpoint.has_unmatched_difference},
          {"took_over", checkpoint.has_rechecked_findings}};
}

Json steps_json(Costs steps) {
  Json json = Json::object();
  for (const ActivityName& activity : kActivities) {
    const Cost& cost = steps[activity.key];
    json[activity.key] = {{"compiles", cost.compiles}, {"seconds", to_milliseconds(cost.seconds)}};
  }
  return json;
}

Cost read_cost(const Json& json) {
  return {read_member(json, "compiles", read_count), read_member(json, "seconds", read_seconds)};
}

Counts read_counts(const Json& json) { return map_of(read_count)(json); }

Finding read_listed_finding(const Json& json) {
  Finding finding{.id = read_member(json, "id", read_id)};
  at_place(finding.id, [&] {
    finding.judgement = {.verdict = Verdict::Diverge,
                         .kinds = read_member(json, "kinds", list_of(name_up_to(Kind::Stride)))};
    if (finding.judgement.kinds.empty()) refuse_value("a kind", json["kinds"]);
    finding.hits = read_optional(json, "hits", read_count);
    finding.first_seen_seconds = read_optional(json, "first_seen_seconds", read_seconds);
    finding.known = read_optional(json, "status", read_string) == "known";
    finding.found_seconds = read_optional(json, "found_seconds", read_seconds);
    finding.issue = read_optional(json, "issue", read_string);
    finding.cause = read_optional(json, "cause", read_cause);
    finding.target.name = read_member(json, "target", read_string);
  });
  return finding;
}

FixedSummary read_fixed(const Json& json) {
  return {read_member(json, "id", read_string), read_member(json, "case", read_string),
          read_optional(json, "issue", read_string), read_member(json, "target", read_string)};
}

MismatchSummary read_mismatch(const Json& json) {
  return {read_member(json, "id", read_string), read_member(json, "hits", read_count),
          read_member(json, "description", read_string)};
}

ReductionSummary read_reduction(const Json& json) {
  const auto count = integer_in(0, std::numeric_limits<int>::max());
  return {read_member(json, "statements", count), read_member(json, "compiles", count),
          read_member(json, "diagnosis", count)};
}

SourceSummary read_source(const Json& json) {
  return {read_member(json, "id", read_string),           read_member(json, "target", read_string),
          read_member(json, "version", read_string),      read_member(json, "commit", read_string),
          read_member(json, "command", read_string),      read_member(json, "seed", read_unsigned),
          read_member(json, "programs", read_count),      read_member(json, "seconds", read_seconds),
          read_optional(json, "vector_isa", read_string), read_optional(json, "warnings", read_strings)};
}

Coverage read_coverage(const Json& json) {
  return {read_member(json, "ops", read_counts), read_member(json, "writes", map_of(read_counts)),
          read_member(json, "hazards", read_counts), read_optional(json, "calls", read_counts)};
}

Checkpoint read_checkpoint(const Json& json) {
  return {.setup = read_member(json, "setup", read_string),
          .budget = read_member(json, "budget", read_string),
          .end_seconds = read_member(json, "end_seconds", read_seconds),
          .end_programs = read_member(json, "end_programs", read_count),
          .generated = read_member(json, "generated", read_count),
          .next_program = read_member(json, "next_program", read_count),
          .waiting = read_member(json, "waiting", read_count),
          .has_unmatched_difference = json.value("in_doubt", Json()) == true,
          .has_rechecked_findings = json.value("took_over", Json()) == true};
}

PatternCoverage read_pattern_coverage(const Json& json) {
  PatternCoverage patterns{read_member(json, "registered", read_count),
                           read_member(json, "not_fired", read_words),
                           read_member(json, "fired", read_words)};
  patterns.enabled.insert(patterns.fired.begin(), patterns.fired.end());
  return patterns;
}

Json pattern_coverage_json(const PatternCoverage& patterns) {
  Words not_fired = patterns.enabled;
  for (const std::string& name : patterns.fired) not_fired.erase(name);
  return {{"registered", patterns.registered},
          {"enabled", patterns.enabled.size()},
          {"fired", patterns.fired},
          {"not_fired", not_fired}};
}

CampaignSummary summary_from(const Json& json) {
  CampaignSummary summary{.target = read_member(json, "target", read_string),
                          .version = read_optional(json, "version", read_string),
                          .commit = read_optional(json, "commit", read_string),
                          .faults = read_optional(json, "faults", read_words),
                          .command = read_optional(json, "command", read_string),
                          .date = read_optional(json, "date", read_string),
                          .seed = read_optional(json, "seed", read_unsigned),
                          .sources = read_member(json, "campaigns", list_of(read_source)),
                          .programs = read_optional(json, "programs", read_count),
                          .compiles = read_optional(json, "compiles", read_count),
                          .seconds = read_optional(json, "seconds", read_seconds),
                          .reduction_seconds = read_optional(json, "reduction_seconds", read_seconds),
                          .steps = read_optional(json, "steps", map_of(read_cost)),
                          .verdicts = read_optional(json, "verdicts", read_counts),
                          .illegal_verdicts = read_optional(json, "illegal_verdicts", read_counts),
                          .rules = read_optional(json, "rules", map_of(read_counts)),
                          .reference_mismatches = read_optional(json, "reference_gaps", read_count),
                          .unconfirmed = read_optional(json, "unconfirmed", read_count),
                          .unreduced = read_optional(json, "unreduced", read_count),
                          .coverage = read_optional(json, "exercised", read_coverage),
                          .patterns = read_optional(json, "patterns", read_pattern_coverage),
                          .findings = read_member(json, "findings", list_of(read_listed_finding)),
                          .fixed = read_optional(json, "fixed", list_of(read_fixed)),
                          .retired = read_optional(json, "retired", map_of(read_words)),
                          .mismatches = read_optional(json, "gaps", list_of(read_mismatch)),
                          .reductions = read_optional(json, "reductions", list_of(read_reduction)),
                          .shortfalls = read_optional(json, "shortfalls", read_strings),
                          .checkpoint = read_optional(json, "checkpoint", read_checkpoint)};
  if (json.contains("fail_on"))
    summary.fail_on =
        read_member(json, "fail_on", [](const Json& harm) { return parse_harm(read_string(harm)); });
  if (json.contains("reached")) summary.reached = read_member(json, "reached", read_count);
  summary.reach_unknown = read_optional(json, "reach_unknown", read_count);
  summary.checkpoint.finished = json.value("finished", Json()) != false;
  return summary;
}

}  // namespace

std::string summary_json(const CampaignSummary& summary) {
  Json findings = Json::array();
  for (const Finding& finding : summary.findings) {
    findings.push_back({{"id", finding.id},
                        {"title", finding.title},
                        {"harm", harm_of(finding.symptom())},
                        {"kinds", kind_names(finding.judgement)},
                        {"hits", finding.hits},
                        {"first_seen_seconds", to_milliseconds(finding.first_seen_seconds)},
                        {"status", finding.status()},
                        {"found_seconds", to_milliseconds(finding.found_seconds)},
                        {"issue", finding.issue},
                        {"signature", signature_text(finding.cause)},
                        {"target", finding.target.name},
                        {"cause", finding.has_cause() ? cause_json(finding.cause) : Json()}});
  }
  Json fixed = Json::array();
  for (const FixedSummary& entry : summary.fixed) {
    fixed.push_back(
        {{"id", entry.id}, {"case", entry.path}, {"issue", entry.issue}, {"target", entry.target}});
  }
  Json reductions = Json::array();
  for (const ReductionSummary& reduction : summary.reductions) {
    reductions.push_back({{"statements", reduction.statements},
                          {"compiles", reduction.compiles},
                          {"diagnosis", reduction.diagnosis}});
  }
  Json mismatches = Json::array();
  for (const MismatchSummary& mismatch : summary.mismatches) {
    mismatches.push_back(
        {{"id", mismatch.id}, {"hits", mismatch.hits}, {"description", mismatch.description}});
  }
  Json json = {{"target", summary.target},
               {"version", summary.version},
               {"faults", summary.faults},
               {"seed", summary.seed},
               {"fail_on", harm_of(summary.fail_on)},
               {"programs", summary.programs},
               {"seconds", to_milliseconds(summary.seconds)},
               {"reduction_seconds", to_milliseconds(summary.reduction_seconds)},
               {"verdicts", verdicts_json(summary.verdicts)},
               {"illegal_verdicts", verdicts_json(summary.illegal_verdicts)},
               {"rules", summary.rules},
               {"reference_gaps", summary.reference_mismatches},
               {"unconfirmed", summary.unconfirmed},
               {"unreduced", summary.unreduced},
               {"findings", findings},
               {"fixed", fixed},
               {"retired", summary.retired},
               {"gaps", mismatches},
               {"compiles", summary.compiles},
               {"steps", steps_json(summary.steps)},
               {"reductions", reductions},
               {"commit", summary.commit},
               {"command", summary.command},
               {"date", summary.date},
               {"campaigns", sources_json(summary.sources)},
               {"exercised",
                {{"ops", summary.coverage.ops},
                 {"writes", summary.coverage.writes},
                 {"hazards", summary.coverage.hazards},
                 {"calls", summary.coverage.calls}}},
               {"shortfalls", summary.shortfalls},
               {"finished", summary.checkpoint.finished},
               {"checkpoint", checkpoint_json(summary.checkpoint)}};
  if (summary.patterns.registered > 0) json["patterns"] = pattern_coverage_json(summary.patterns);
  if (summary.reached) {
    json["reached"] = *summary.reached;
    json["reach_unknown"] = summary.reach_unknown;
  }
  return dump(json, 2) + "\n";
}

CampaignSummary read_summary(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] { return summary_from(upgrade_summary(parse_own_json(text))); });
}

}  // namespace conform
