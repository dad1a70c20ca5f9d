#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "engine/targets/target.h"

namespace conform {

// Calls start_target, and prints the target's warnings on standard error.
std::unique_ptr<Target> start_with_warnings(const TargetOptions& options);

// Prepares the case from `path` for the target, with `for_target`. Throws CaseError if the case calls a
// function that is not a tensor op of the target's framework.
Case prepare_for_target(const Target& target, Case program, const std::string& path);

// Starts each target that a list of cases needs, once for each job. The options given to one pool may differ
// only in what a case file can set: the target's name, the dialect and the faults. It is thread-safe, as long
// as each thread passes its own job number.
class TargetPool {
 public:
  // Null if the target doesn't start; the first time, a warning says why.
  Target* get(const TargetOptions& options, int job = 0);

 private:
  void warn_once(const std::string& message);

  std::mutex mutex_;
  std::map<std::tuple<int, std::string, Dialect, std::vector<std::string>>, std::unique_ptr<Target>> targets_;
  Words warnings_;
};

}  // namespace conform
