#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/support/messages.h"

namespace conform {

// Writes a file that is not there yet. Throws CaseError if it is there and has another text.
void add_file(const std::filesystem::path& path, std::string_view text);

// The folder for reports that --out names, which may hold files of the user's too. A hidden list in it has
// the size and digest of each file that conform-diff wrote there. Only a file that still matches its entry is
// ever replaced or removed. Everything throws CaseError.
class OutFolder {
 public:
  explicit OutFolder(std::filesystem::path root);

  // Throws if something has that name, and is not as conform-diff wrote it.
  void check_replaceable(const std::string& name) const;

  void write(const std::string& name, std::string_view text);

  // Leaves the file if it is not as conform-diff wrote it.
  void remove_if_ours(const std::string& name) const;

 private:
  std::string entry_on_disk(const std::string& name) const;

  std::filesystem::path root_;
  Words entries_;
};

}  // namespace conform
