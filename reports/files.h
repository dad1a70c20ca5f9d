#pragma once

#include <string>

#include "oracle/findings/summary.h"

// The contents of the report files that a campaign, a merge or a replay writes.
namespace conform {

std::string junit_xml(const CampaignSummary& summary);
std::string index_html(const CampaignSummary& summary);
std::string job_summary(const CampaignSummary& summary);

// The three reports above, keyed by the names in kReportNames.
inline constexpr const char* kReportNames[] = {"junit.xml", "index.html", "summary.md"};
Files report_files(const CampaignSummary& summary);

// The finding's repro.py. Its target must have one: see has_repro.
std::string repro_script_of(const Finding& finding);

// The files in a finding's folder: case.json, report.md, repro.py and record.jsonl.
Files files_of(const Finding& finding);

}  // namespace conform
