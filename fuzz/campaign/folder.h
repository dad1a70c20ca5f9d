#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "reports/summary.h"

namespace conform {

// A campaign's folder. Each file, and each finding's folder, appears whole or not at all. Everything throws
// CampaignError.
class Folder {
 public:
  using Files = std::map<std::string, std::string>;  // Text by file name.

  explicit Folder(std::filesystem::path root);

  void write(const std::filesystem::path& file, const std::string& text) const;

  // Replaces a folder within, and gives its path.
  std::filesystem::path write(const std::filesystem::path& folder, const Files& files) const;

  // summary.json, junit.xml and index.html.
  void write(const CampaignSummary& summary) const;

 private:
  std::filesystem::path root_;
};

}  // namespace conform
