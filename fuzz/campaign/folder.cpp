#include "fuzz/campaign/folder.h"

#include <fmt/core.h>

#include "engine/program/case_file.h"
#include "engine/program/files.h"
#include "fuzz/campaign/campaign.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, const fs::path& path) {
  if (error) throw CampaignError(fmt::format("{}: cannot write: {}", path.string(), error.message()));
}

}  // namespace

Folder::Folder(fs::path root) : root_(std::move(root)) {
  std::error_code error;
  fs::create_directories(root_ / "findings", error);
  check(error, root_);
}

void Folder::write(const fs::path& file, const std::string& text) const {
  try {
    write_file(root_ / file, text);
  } catch (const CaseError& error) {
    throw CampaignError(error.what());
  }
}

fs::path Folder::write(const fs::path& folder, const Files& files) const {
  fs::path path = root_ / folder;
  if (std::error_code unknown; fs::exists(path, unknown)) {
    // What else it holds, a user's notes perhaps, stays.
    for (const auto& [name, text] : files) write(folder / name, text);
    return path;
  }
  const fs::path draft = ".draft";
  std::error_code error;
  fs::remove_all(root_ / draft, error);
  for (const auto& [name, text] : files) write(draft / name, text);
  if (!error) fs::create_directories(path.parent_path(), error);
  if (!error) fs::rename(root_ / draft, path, error);
  check(error, path);
  return path;
}

void Folder::write(const CampaignSummary& summary) const {
  write("summary.json", summary_json(summary));
  write("junit.xml", junit_xml(summary));
  write("index.html", index_html(summary));
}

}  // namespace conform
