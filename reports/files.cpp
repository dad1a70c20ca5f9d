#include "reports/files.h"

#include <fmt/core.h>

#include "oracle/findings/record.h"
#include "reports/bug_report.h"
#include "reports/cause_report.h"
#include "reports/markdown.h"
#include "reports/repro.h"

namespace conform {

Files report_files(const CampaignSummary& summary) {
  const auto& [junit, page, job] = kReportNames;
  return {{junit, junit_xml(summary)}, {page, index_html(summary)}, {job, job_summary(summary)}};
}

Files files_of(const Finding& finding) {
  if (!finding.verbatim.empty()) return finding.verbatim;
  std::string analysis = finding.has_cause() ? cause_report(finding.cause, finding.hits) : "";
  if (!finding.origin.command.empty())
    analysis += fmt::format("Found with seed {} by:\n\n{}", finding.origin.seed,
                            fenced("sh", finding.origin.command));
  Files files = {{"case.json", pinned_text(finding.program, finding.target)},
                 {kRecordFile, print_record(finding)},
                 {"report.md",
                  bug_report(finding.program, finding.target, finding.judgement, finding.stages, analysis)}};
  if (has_repro(finding.target))
    files["repro.py"] = repro_script(finding.program, finding.target, finding.judgement);
  return files;
}

}  // namespace conform
