#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

#include "fuzz/campaign/folder.h"

namespace conform {

// Whether the file has the name of a sample. Someone may keep cases of their own beside those.
bool is_sample(const std::filesystem::path& path);

// A campaign's corpus/: programs that agreed, each of which exercises something on its target that none
// before it does. Any thread may use it.
class Samples {
 public:
  explicit Samples(const Folder& folder) : folder_(folder) {}

  // Keeps the program if it adds anything.
  void offer(const Case& program, const Exercise& exercise, const TargetInfo& target);

  // Whether a stored case adds anything. From now on it counts as kept.
  bool admit(const Case& program);

 private:
  bool adds(const Exercise& exercise, const std::string& target, Dialect dialect);

  const Folder& folder_;
  std::mutex mutex_;
  std::map<std::pair<std::string, Dialect>, Exercise> covered_;
};

}  // namespace conform
