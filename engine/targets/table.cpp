#include <fmt/core.h>

#include "engine/targets/builtin.h"
#include "engine/targets/frameworks.h"
#include "engine/targets/python_target.h"
#include "engine/targets/target.h"

namespace conform {

const std::vector<TargetEntry>& target_table() {
  static const std::vector<TargetEntry> kTable = [] {
    std::vector<TargetEntry> table = {
        {"builtin", "the built-in static compiler, which needs no framework", Dialect::Torch, start_builtin}};
    for (const FrameworkTarget& target : framework_targets()) {
      table.push_back(
          {std::string(target.name), std::string(target.description), target.dialect, start_python_target});
    }
    return table;
  }();
  return kTable;
}

std::unique_ptr<Target> start_target(const TargetOptions& options) {
  std::string names;
  for (const TargetEntry& entry : target_table()) {
    if (entry.name == options.name) return entry.start(options);
    names += (names.empty() ? "" : ", ") + entry.name;
  }
  throw std::invalid_argument(fmt::format("unknown target '{}'; expected one of {}", options.name, names));
}

}  // namespace conform
