#include "oracle/findings/stored_campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/json_reading.h"
#include "oracle/findings/record.h"
#include "oracle/findings/upgrade.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

Finding read_record_file(const fs::path& folder) {
  const fs::path path = folder / kRecordFile;
  const std::string text = read_file(path);
  Finding finding =
      at_place(path.string(), [&] { return read_record(upgrade_record(parse_own_json(text))); });
  finding.id = folder.filename().string();
  return finding;
}

Finding read_listed(const fs::path& folder, const Finding& listed, const CampaignSummary& summary) {
  if (!fs::exists(folder / kRecordFile)) return finding_from_case_file(folder, listed, summary.version);
  Finding finding = read_record_file(folder);
  finding.id = listed.id;
  finding.hits = listed.hits;
  finding.first_seen_seconds = listed.first_seen_seconds;
  finding.found_seconds = listed.found_seconds;
  finding.known = listed.known;
  finding.issue = listed.issue;
  // The summary is saved more often than the record, so its cause is the newer one.
  if (listed.has_cause()) finding.cause = listed.cause;
  return finding;
}

}  // namespace

CampaignSummary read_campaign(const fs::path& root, std::vector<std::string>& damage) {
  std::error_code ignored;
  if (!fs::exists(root / "summary.json", ignored))
    throw CaseError(fmt::format("{}: not a campaign's folder: it has no summary.json", root.string()));
  CampaignSummary summary = read_summary(root / "summary.json");
  Words listed_ids;
  for (const Finding& listed : std::exchange(summary.findings, {})) {
    listed_ids.insert(listed.id);
    try {
      summary.findings.push_back(read_listed(root / "findings" / listed.id, listed, summary));
    } catch (const CaseError& error) {
      damage.emplace_back(error.what());
    }
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(root / "findings", ignored)) {
    if (summary.checkpoint.finished || listed_ids.contains(entry.path().filename()) ||
        !fs::exists(entry.path() / kRecordFile, ignored))
      continue;
    try {
      Finding finding = read_record_file(entry.path());
      finding.hits = 1;
      finding.first_seen_seconds = finding.found_seconds = summary.seconds;
      if (std::ranges::count(summary.sources, finding.origin.id, &SourceSummary::id) > 0)
        summary.findings.push_back(std::move(finding));
    } catch (const CaseError& error) {
      damage.emplace_back(error.what());
    }
  }
  for (Finding& finding : summary.findings) {
    if (!finding.has_cause()) finding.cause.id = finding.id;
    // Variants are only extra examples, so these errors are ignored.
    std::vector<std::string> unreadable;
    for (const StoredCase& stored : read_stored_cases(root / "variants" / finding.id, unreadable))
      add_variant(finding, stored.program);
  }
  return summary;
}

std::vector<StoredCase> read_stored_cases(const std::filesystem::path& folder,
                                          std::vector<std::string>& damage) {
  std::vector<StoredCase> cases;
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) return cases;
  for (const std::filesystem::path& path : case_paths(folder)) {
    try {
      cases.push_back({path, read_case(path)});
    } catch (const CaseError& error) {
      // A campaign that is running removes the files that it is done with.
      if (std::error_code ignored; std::filesystem::exists(path, ignored)) damage.emplace_back(error.what());
    }
  }
  return cases;
}

}  // namespace conform
