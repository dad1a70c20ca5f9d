#include "reports/summary.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/program/json.h"
#include "oracle/verdict.h"

namespace conform {
namespace {

double to_milliseconds(double seconds) { return std::round(seconds * 1000) / 1000; }

}  // namespace

std::string summary_json(const CampaignSummary& summary) {
  Json verdicts = Json::object();
  for (int i = 0; i <= static_cast<int>(Verdict::Error); ++i) {
    verdicts[std::string(to_string(static_cast<Verdict>(i)))] = 0;
  }
  for (const auto& [verdict, count] : summary.verdicts) verdicts[verdict] = count;

  Json findings = Json::array();
  for (const FindingSummary& finding : summary.findings) {
    findings.push_back({{"id", finding.id},
                        {"kinds", finding.kinds},
                        {"hits", finding.hits},
                        {"first_seen_seconds", to_milliseconds(finding.first_seen_seconds)},
                        {"status", finding.known ? "known" : "new"}});
  }
  const Json json = {{"target", summary.target},
                     {"version", summary.version},
                     {"faults", summary.faults},
                     {"seed", summary.seed},
                     {"programs", summary.programs},
                     {"seconds", to_milliseconds(summary.seconds)},
                     {"verdicts", verdicts},
                     {"reference_gaps", summary.reference_gaps},
                     {"unconfirmed", summary.unconfirmed},
                     {"findings", findings}};
  return dump(json, 2) + "\n";
}

}  // namespace conform
