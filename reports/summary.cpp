#include "reports/summary.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/program/files.h"
#include "engine/program/json_reading.h"
#include "oracle/verdict.h"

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
         {"cause", finding.cause.showings.empty() ? Json() : Json::parse(print_cause(finding.cause))}});
  }
  Json fixed = Json::array();
  for (const FixedSummary& entry : summary.fixed) {
    fixed.push_back({{"id", entry.id}, {"case", entry.path}, {"issue", entry.issue}});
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
                     {"gaps", gaps},
                     {"compiles", summary.compiles},
                     {"reductions", reductions}};
  return dump(json, 2) + "\n";
}

std::vector<std::string> listed_kinds(const std::filesystem::path& summary, const std::string& target,
                                      const std::string& id) {
  return listed_record(summary, target, id).kinds;
}

Known listed_record(const std::filesystem::path& summary, const std::string& target, const std::string& id) {
  const std::string text = read_file(summary);
  return at_place(summary.string(), [&]() -> Known {
    const Json json = parse_json(text);
    if (!json.contains("target") || json["target"] != target || !json.contains("findings")) return {};
    for (const Json& finding : json["findings"]) {
      if (!finding.contains("id") || finding["id"] != id) continue;
      Known record{.kinds = read_strings(finding.value("kinds", Json()))};
      if (const Json cause = finding.value("cause", Json()); !cause.is_null())
        record.cause = print_cause(at_place(id + ": cause", [&] { return parse_cause(dump(cause)); }));
      return record;
    }
    return {};
  });
}

}  // namespace conform
