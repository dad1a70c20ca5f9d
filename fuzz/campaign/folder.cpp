#include "fuzz/campaign/folder.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/support/out_folder.h"
#include "fuzz/campaign/samples.h"
#include "oracle/findings/upgrade.h"
#include "reports/files.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDraftFolder = ".draft";
constexpr const char* kReserveFile = ".reserve";
constexpr const char* kCampaignParts[] = {"findings", "variants", "gaps",  "unreduced",
                                          "errors",   "pending",  "corpus"};
constexpr std::size_t kReserveBytes = std::size_t{1} << 20;

void check(const std::error_code& error, const fs::path& path) {
  if (error) throw CaseError(fmt::format("{}: cannot write: {}", path.string(), error.message()));
}

// Removes the temporary files of a process that was killed in the middle of a write.
void remove_drafts(const fs::path& root) {
  std::error_code ignored;
  std::vector<fs::path> drafts = {root / kDraftFolder};
  for (const char* part : kCampaignParts) {
    for (fs::recursive_directory_iterator entry(root / part, ignored), end; entry != end;
         entry.increment(ignored)) {
      if (is_unfinished_write(entry->path())) drafts.push_back(entry->path());
    }
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(root, ignored)) {
    if (is_unfinished_write(entry.path())) drafts.push_back(entry.path());
  }
  for (const fs::path& draft : drafts) fs::remove_all(draft, ignored);
}

// A campaign replaces and removes files under these names, so it must not start in a folder where they are
// the user's.
void refuse_users_files(const fs::path& root) {
  const OutFolder folder(root);
  for (const char* name : kReportNames) folder.check_replaceable(name);
  for (const char* name : {kDraftFolder, kReserveFile}) folder.check_replaceable(name);
  for (const char* part : kCampaignParts) {
    // In corpus/ it touches only the files that are named like its samples.
    const auto is_at_risk = [&](const fs::directory_entry& entry) {
      return std::string_view(part) != "corpus" || is_sample(entry);
    };
    if (std::error_code absent;
        std::ranges::any_of(fs::recursive_directory_iterator(root / part, absent), is_at_risk))
      throw CaseError(
          fmt::format("--out: {} does not belong to a campaign, and a campaign would replace or remove files "
                      "in it; name another folder",
                      (root / part).string()));
  }
}

}  // namespace

// A folder downloaded from CI may lack the lock file and any empty folders.
bool holds_campaign(const fs::path& root) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(root / name, ignored);
  };
  return has("findings") ? has("summary.json") || has("lock") : has("summary.json") && has("junit.xml");
}

Folder::Folder(fs::path root) : root_(std::move(root)) {
  refuse_unsupported_release(root_);
  if (!holds_campaign(root_)) refuse_users_files(root_);
  std::error_code error;
  fs::create_directories(root_ / "findings", error);
  check(error, root_);
  lock_.reset(std::fopen((root_ / "lock").c_str(), "ae"));
  if (!lock_ || flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) check({errno, std::generic_category()}, root_ / "lock");
    throw CaseError(
        fmt::format("{}: in use by another campaign or merge; give each its own --out, and join them with "
                    "`conform-diff merge`",
                    root_.string()));
  }
  remove_drafts(root_);
  try {
    write_file(root_ / kReserveFile, std::string(kReserveBytes, '\n'));
  } catch (const CaseError&) {
    return;  // A nearly full disk may still have room for a short campaign.
  }
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove(root_ / kReserveFile, ignored);
  fs::remove_all(root_ / kDraftFolder, ignored);
}

void Folder::with_reserve(const std::function<void()>& writing) const {
  const std::scoped_lock lock(mutex_);
  std::string failure;
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      writing();
      break;
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    if (std::error_code ignored; !fs::remove(root_ / kReserveFile, ignored)) break;
  }
  if (!failure.empty()) throw CaseError(failure);
}

void Folder::write(const fs::path& file, const std::string& text) const {
  with_reserve([&] { write_file(root_ / file, text); });
}

void Folder::write(const fs::path& folder, const Files& files) const {
  const fs::path path = root_ / folder;
  with_reserve([&] {
    if (std::error_code unknown; fs::exists(path, unknown)) {
      // Other files in the folder, such as a user's notes, are kept.
      for (const auto& [name, text] : files) write_file(path / name, text);
      return;
    }
    const fs::path draft = root_ / kDraftFolder;
    std::error_code error;
    fs::remove_all(draft, error);
    for (const auto& [name, text] : files) write_file(draft / name, text);
    if (!error) fs::create_directories(path.parent_path(), error);
    if (!error) fs::rename(draft, path, error);
    check(error, path);
  });
}

void Folder::write(const std::vector<Finding>& findings, const Words& ids) const {
  // New folders are written first. A finding whose id has changed is then safe on disk before another finding
  // overwrites its old folder.
  Words left = ids;
  for (const bool replaces : {false, true}) {
    for (const Finding& finding : findings) {
      const fs::path folder = fs::path("findings") / finding.id;
      if (std::error_code unknown;
          !left.contains(finding.id) || fs::exists(root_ / folder, unknown) != replaces)
        continue;
      left.erase(finding.id);
      Files files = files_of(finding);
      // Without the results of the runs, a new report would say less than the one that is there.
      if (std::error_code unknown; !finding.has_runs() && fs::exists(root_ / folder / "report.md", unknown))
        files.erase("report.md");
      write(folder, files);
      for (const auto& [ops, program] : finding.variants)
        write(fmt::format("variants/{}/{}.json", finding.id, ops), print_case(program));
    }
  }
}

void Folder::write(const CampaignSummary& summary) const {
  write("summary.json", summary_json(summary));
  for (const auto& [name, text] : report_files(summary)) write(name, text);
}

void Folder::retire(const std::string& id) const {
  const fs::path from = root_ / "findings" / id;
  std::error_code error;
  if (!fs::exists(from, error)) return;
  fs::path to = root_ / "retired" / id;
  for (int copy = 2; fs::exists(to, error); ++copy) to.replace_filename(fmt::format("{}-{}", id, copy));
  fs::create_directories(to.parent_path(), error);
  if (!error) fs::rename(from, to, error);
  check(error, to);
}

}  // namespace conform
