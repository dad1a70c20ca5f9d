#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "engine/targets/target.h"

namespace conform {

// start_target, with the target's warnings on standard error.
std::unique_ptr<Target> start_with_warnings(const TargetOptions& options);

// A case from `path`, as `for_target` gives it. Throws CaseError if it calls what is no tensor op of the
// target.
Case allowed_on(const Target& target, Case program, const std::string& path);

// The targets that a list of cases asks for, each started once. Only what a case file can set may differ
// between the options that one pool is given.
class TargetPool {
 public:
  // Null if the target doesn't start; the first time, a warning says why.
  Target* get(const TargetOptions& options);

 private:
  std::map<std::tuple<std::string, Dialect, std::vector<std::string>>, std::unique_ptr<Target>> targets_;
};

}  // namespace conform
