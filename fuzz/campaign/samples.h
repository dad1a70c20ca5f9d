#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "fuzz/campaign/folder.h"

namespace conform {

// Whether the file is named like a sample. Users may keep their own cases in the same folder.
bool is_sample(const std::filesystem::path& path);

// Maintains a campaign's corpus/ folder. It keeps each program that agreed and that covers something on its
// target that no earlier sample covers. It is thread-safe.
class Samples {
 public:
  explicit Samples(const Folder& folder) : folder_(folder) {}

  // Saves the program if it adds coverage.
  void offer(const Case& program, const Coverage& coverage, const TargetInfo& target);

  // Adds the coverage of a case that is already stored, and returns whether any of it was new.
  bool admit(const Case& program);

 private:
  bool adds(const Coverage& coverage, const std::string& target, Dialect dialect);

  const Folder& folder_;
  std::mutex mutex_;
  std::map<std::pair<std::string, Dialect>, Coverage> covered_;
};

}  // namespace conform
