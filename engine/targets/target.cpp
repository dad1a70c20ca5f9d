#include "engine/targets/target.h"

#include "engine/targets/builtin.h"
#include "engine/targets/python_target.h"
#include "engine/targets/target_file.h"

namespace conform {

Execution Target::run(const Case& program, const Reference& reference, const RunOptions& options) {
  Execution execution = execute(program, reference, options);
  if (execution.compiled.end != Observation::End::NotRun) meter_.count_compile();
  return execution;
}

std::vector<std::string> target_names() {
  std::vector<std::string> names = {kBuiltin};
  for (const FrameworkTarget& target : framework_targets()) names.push_back(target.name);
  return names;
}

const FrameworkTarget* framework_of(const TargetInfo& target) {
  return target.custom ? target.custom.get() : find_framework_target(target.name);
}

const FrameworkTarget* framework_of(const TargetOptions& options) {
  return options.custom ? options.custom.get() : find_framework_target(options.name);
}

std::unique_ptr<Target> start_target(const TargetOptions& options) {
  if (options.name == kBuiltin) return start_builtin(options);
  if (const FrameworkTarget* target = framework_of(options)) return start_python_target(*target, options);
  throw std::invalid_argument(unknown("target", options.name, target_names()));
}

}  // namespace conform
