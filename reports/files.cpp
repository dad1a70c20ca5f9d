#include "reports/files.h"

#include <fmt/core.h>

#include "oracle/findings/record.h"
#include "reports/bug_report.h"
#include "reports/cause_report.h"
#include "reports/markdown.h"
#include "reports/repro.h"
#include "reports/terminal.h"

namespace conform {
namespace {

std::string report_without_results(const Finding& finding, const std::string& analysis) {
  return fmt::format(
      "# {}\n\n{}{}The results of the eager and the compiled run were not stored. For a full report, run "
      "`conform-diff repro case.json --report`.\n",
      markdown_text(finding.title), fenced("python", describe(finding.program)), analysis);
}

}  // namespace

Files report_files(const CampaignSummary& summary) {
  const auto& [junit, page, job] = kReportNames;
  return {{junit, junit_xml(summary)}, {page, index_html(summary)}, {job, job_summary(summary)}};
}

std::string repro_script_of(const Finding& finding) {
  // Without results to say what differs, the script compares everything.
  return repro_script(finding.program, finding.target, finding.has_runs() ? finding.judgement : Judgement());
}

Files files_of(const Finding& finding) {
  std::string analysis = finding.has_cause() ? cause_report(finding.cause, finding.hits) : "";
  if (!finding.origin.command.empty())
    analysis += fmt::format("Found with seed {} by:\n\n{}", finding.origin.seed,
                            fenced("sh", finding.origin.command));
  Files files = {
      {"case.json", pinned_text(finding.program, finding.target)},
      {kRecordFile, print_record(finding)},
      {"report.md", finding.has_runs() ? bug_report(finding.program, finding.target, finding.judgement,
                                                    finding.stages, analysis, finding.cause.stage)
                                       : report_without_results(finding, analysis)}};
  if (has_repro(finding.target)) files["repro.py"] = repro_script_of(finding);
  return files;
}

}  // namespace conform
