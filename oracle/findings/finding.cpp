#include "oracle/findings/finding.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "fuzz/campaign/campaign.h"
#include "oracle/findings/record.h"
#include "oracle/causes/study.h"
#include "reports/cause_report.h"
#include "reports/exhibit.h"
#include "reports/markdown.h"
#include "reports/repro.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kReadableElements = 8;
constexpr const char* kRecordFile = "record.jsonl";

Finding read_record(const fs::path& folder) {
  const fs::path path = folder / kRecordFile;
  Finding finding = parse_record(read_file(path), path.string());
  finding.summary.id = folder.filename().string();
  present(finding.summary, finding.program, finding.judgement, finding.target);
  return finding;
}

Finding read_without_record(const fs::path& folder, const FindingSummary& listed,
                            const CampaignSummary& summary) {
  Finding finding{.summary = listed, .program = read_case(folder / "case.json")};
  finding.target = {.name = listed.target,
                    .dialect = finding.program.dialect.value_or(Dialect::Torch),
                    .version = summary.version,
                    .faults = finding.program.faults};
  finding.judgement = {.verdict = Verdict::Diverge, .kinds = kinds_named(listed.kinds, folder.string())};
  present(finding.summary, finding.program, finding.judgement, finding.target);
  for (const char* name : {"case.json", "report.md", "repro.py"}) {
    if (fs::exists(folder / name)) finding.verbatim[name] = read_file(folder / name);
  }
  finding.summary.has_repro = finding.verbatim.contains("repro.py");
  if (finding.summary.has_repro) finding.summary.exhibit.repro = finding.verbatim["repro.py"];
  return finding;
}

Finding read_listed(const fs::path& folder, const FindingSummary& listed, const CampaignSummary& summary) {
  if (!fs::exists(folder / kRecordFile)) return read_without_record(folder, listed, summary);
  Finding finding = read_record(folder);
  FindingSummary& own = finding.summary;
  own.hits = listed.hits;
  own.first_seen_seconds = listed.first_seen_seconds;
  own.found_seconds = listed.found_seconds;
  own.known = listed.known;
  own.issue = listed.issue;
  if (!listed.cause.showings.empty()) own.cause = listed.cause;  // It may have learned more since.
  return finding;
}

}  // namespace

void Finding::set_cause(Cause cause) {
  if (cause.showings.size() > 1) {
    const Study study(program, target.dialect);
    std::stable_partition(cause.showings.begin(), cause.showings.end(), [&](const Showing& showing) {
      return find_pattern(showing.pattern, study.sketch).has_value();
    });
  }
  summary.cause = std::move(cause);
}

Bulk bulk_of(const Case& program, const Judgement& judgement, Dialect dialect) {
  std::int64_t largest = 0;
  for (const Input& input : program.inputs) largest = std::max(largest, input.value.numel());
  const Reference traced = evaluate(program, dialect, {.trace = true});
  for (const Step& step : traced.trace.steps) {
    for (const Product& product : step.products) largest = std::max(largest, product.info.layout.numel());
  }
  return {.only_aliasing = judgement.kinds[0] >= Kind::Alias,
          .elements = largest > kReadableElements ? largest : 0,
          .statements = statement_count(program),
          .has_setup = !program.setup.empty(),
          .in_input = std::ranges::count(judgement.kinds, Kind::Mutation) > 0,
          .inputs = program.inputs.size()};
}

std::string pinned_text(Case program, const TargetInfo& target) {
  program.target = target.name;
  program.faults = target.faults;
  program.dialect = target.dialect;
  return print_case(program);
}

bool is_pinned_to(const Case& program, const TargetInfo& target) {
  return program.target == target.name && std::ranges::is_permutation(program.faults, target.faults) &&
         program.dialect == target.dialect;
}

Folder::Files files_of(const Finding& finding) {
  if (!finding.verbatim.empty()) return finding.verbatim;
  Folder::Files files = {{"case.json", pinned_text(finding.program, finding.target)},
                         {kRecordFile, print_record(finding)},
                         {"report.md", report_of(finding)}};
  if (has_repro(finding.target))
    files["repro.py"] = repro_script(finding.program, finding.target, finding.judgement);
  return files;
}

std::string report_of(const Finding& finding) {
  const FindingSummary& summary = finding.summary;
  std::string analysis =
      finding.has_cause() ? cause_report(summary.cause, std::max<std::int64_t>(summary.hits, 1)) : "";
  if (!finding.origin.command.empty()) {
    analysis += fmt::format("Found with seed {} by:\n\n{}", finding.origin.seed,
                            fenced("sh", finding.origin.command));
  }
  return bug_report(finding.program, finding.target, finding.judgement, finding.stages, analysis);
}

StoredCampaign read_campaign(const fs::path& root) {
  StoredCampaign stored;
  if (std::error_code ignored; !fs::exists(root / "summary.json", ignored))
    throw CampaignError(fmt::format("{}: not a campaign's folder: it has no summary.json", root.string()));
  try {
    stored.summary = read_summary(root / "summary.json");
  } catch (const CaseError& error) {
    throw CampaignError(error.what());
  }
  const CampaignSummary& summary = stored.summary;
  for (const FindingSummary& listed : summary.findings) {
    try {
      stored.findings.push_back(read_listed(root / "findings" / listed.id, listed, summary));
    } catch (const CaseError& error) {
      stored.damage.emplace_back(error.what());
    }
  }
  if (summary.checkpoint.finished) return stored;

  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(root / "findings", ignored)) {
    if (std::ranges::count(summary.findings, entry.path().filename().string(), &FindingSummary::id) > 0 ||
        !fs::exists(entry.path() / kRecordFile, ignored))
      continue;
    try {
      Finding finding = read_record(entry.path());
      finding.summary.hits = 1;
      finding.summary.first_seen_seconds = finding.summary.found_seconds = summary.seconds;
      if (std::ranges::count(summary.sources, finding.origin.id, &SourceSummary::id) > 0)
        stored.findings.push_back(std::move(finding));
    } catch (const CaseError& error) {
      stored.damage.emplace_back(error.what());
    }
  }
  return stored;
}

}  // namespace conform
