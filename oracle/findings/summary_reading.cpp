#include <fmt/core.h>

#include <algorithm>

#include "engine/support/files.h"
#include "engine/support/json_members.h"
#include "oracle/findings/summary.h"

namespace conform {
namespace {

Counts read_counts(const Json& json) { return map_of(read_count)(json); }

FindingSummary read_listed_finding(const Json& json) {
  FindingSummary finding{.id = read_member(json, "id", read_id)};
  at_place(finding.id, [&] {
    finding.kinds = read_member(json, "kinds", read_strings);
    finding.hits = read_optional(json, "hits", read_count);
    finding.first_seen_seconds = read_optional(json, "first_seen_seconds", read_seconds);
    finding.known = read_optional(json, "status", read_string) == "known";
    finding.found_seconds = json.contains("found_seconds") ? read_member(json, "found_seconds", read_seconds)
                                                           : finding.first_seen_seconds;
    finding.issue = read_optional(json, "issue", read_string);
    finding.cause = read_optional(json, "cause", [](const Json& cause) { return parse_cause(dump(cause)); });
    finding.target = read_optional(json, "target", read_string);
  });
  return finding;
}

FixedSummary read_fixed(const Json& json) {
  return {read_member(json, "id", read_string), read_member(json, "case", read_string),
          read_optional(json, "issue", read_string), read_optional(json, "target", read_string)};
}

GapSummary read_gap(const Json& json) {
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

Exercise read_exercise(const Json& json) {
  return {read_member(json, "ops", read_counts), read_member(json, "writes", map_of(read_counts)),
          read_member(json, "hazards", read_counts)};
}

Checkpoint read_checkpoint(const Json& json) {
  return {.setup = read_member(json, "setup", read_string),
          .budget = read_member(json, "budget", read_string),
          .end_seconds = read_member(json, "end_seconds", read_seconds),
          .end_programs = read_member(json, "end_programs", read_count),
          .generated = read_member(json, "generated", read_count),
          .next_program = read_member(json, "next_program", read_count),
          .waiting = read_member(json, "waiting", read_count),
          .took_over = json.value("took_over", Json()) == true};
}

CampaignSummary summary_from(const Json& json) {
  CampaignSummary summary{.target = read_member(json, "target", read_string),
                          .version = read_optional(json, "version", read_string),
                          .faults = read_optional(json, "faults", read_strings),
                          .seed = read_optional(json, "seed", read_unsigned),
                          .programs = read_optional(json, "programs", read_count),
                          .seconds = read_optional(json, "seconds", read_seconds),
                          .verdicts = read_optional(json, "verdicts", read_counts),
                          .reference_gaps = read_optional(json, "reference_gaps", read_count),
                          .unconfirmed = read_optional(json, "unconfirmed", read_count),
                          .findings = read_member(json, "findings", list_of(read_listed_finding)),
                          .gaps = read_optional(json, "gaps", list_of(read_gap)),
                          .unreduced = read_optional(json, "unreduced", read_count),
                          .reduction_seconds = read_optional(json, "reduction_seconds", read_seconds),
                          .illegal_verdicts = read_optional(json, "illegal_verdicts", read_counts),
                          .rules = read_optional(json, "rules", map_of(read_counts)),
                          .fixed = read_optional(json, "fixed", list_of(read_fixed)),
                          .retired = read_optional(json, "retired", map_of(read_strings)),
                          .compiles = read_optional(json, "compiles", read_count),
                          .reductions = read_optional(json, "reductions", list_of(read_reduction)),
                          .commit = read_optional(json, "commit", read_string),
                          .command = read_optional(json, "command", read_string),
                          .sources = read_optional(json, "campaigns", list_of(read_source)),
                          .exercised = read_optional(json, "exercised", read_exercise),
                          .checkpoint = read_optional(json, "checkpoint", read_checkpoint),
                          .shortfalls = read_optional(json, "shortfalls", read_strings)};
  summary.checkpoint.finished = json.value("finished", Json()) != false;
  for (FindingSummary& finding : summary.findings) finding.target = summary.target_of(finding.target);
  for (FixedSummary& fixed : summary.fixed) fixed.target = summary.target_of(fixed.target);
  if (!json.contains("campaigns")) {
    summary.sources = {{.id = fmt::format("{}-{}-{}", summary.seed, summary.programs, summary.seconds),
                        .target = summary.target,
                        .version = summary.version,
                        .seed = summary.seed,
                        .programs = summary.programs,
                        .seconds = summary.seconds}};
  }
  return summary;
}

}  // namespace

CampaignSummary read_summary(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] { return summary_from(parse_json(text)); });
}

}  // namespace conform
