#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "oracle/findings/summary.h"

namespace conform {

// Whether a campaign or a merge has used the folder, even if it was killed before its first summary.
bool holds_campaign(const std::filesystem::path& root);

// A campaign's folder, locked so that only one process uses it at a time. Each file, and each finding's
// folder, is written atomically. All methods are thread-safe, and throw CaseError.
//
// A file reserves a little disk space. If a write fails, the reserve is freed and the write is retried, but
// the error is still thrown. That way a campaign on a full disk stops, and has room to save its results.
class Folder {
 public:
  // Creates the folder if need be, and locks it. Two kinds of folder are refused and left untouched: a
  // campaign from before release 0.2, and a folder that is not a campaign's but has files that a campaign
  // would overwrite.
  explicit Folder(std::filesystem::path root);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::filesystem::path& root() const { return root_; }

  void write(const std::filesystem::path& file, const std::string& text) const;

  void write(const std::filesystem::path& folder, const Files& files) const;

  // Writes the folders and variants of the findings with those ids.
  void write(const std::vector<Finding>& findings, const Words& ids) const;

  // Writes summary.json and the reports.
  void write(const CampaignSummary& summary) const;

  // Moves findings/ID to retired/.
  void retire(const std::string& id) const;

 private:
  void with_reserve(const std::function<void()>& writing) const;

  std::filesystem::path root_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_{nullptr, std::fclose};
  mutable std::mutex mutex_;
};

}  // namespace conform
