#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/support/messages.h"

namespace conform {

// Writes a new file. Throws CaseError if the file already exists with different contents.
void add_file(const std::filesystem::path& path, std::string_view text);

// The report folder that --out names, which may also contain the user's own files. A hidden file in it lists
// the size and digest of each file that conform-diff wrote there, and a file is replaced or removed only if
// it still matches its entry. All methods throw CaseError on failure.
class OutFolder {
 public:
  explicit OutFolder(std::filesystem::path root);

  // Throws if the file exists and conform-diff did not write it, or if it has been edited since.
  void check_replaceable(const std::string& name) const;

  void write(const std::string& name, std::string_view text);

  // Removes the file only if conform-diff wrote it and it has not been edited since.
  void remove_if_ours(const std::string& name) const;

 private:
  std::string entry_on_disk(const std::string& name) const;

  std::filesystem::path root_;
  Words entries_;
};

}  // namespace conform
