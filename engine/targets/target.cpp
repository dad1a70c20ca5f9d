#include "engine/targets/target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/program/case_file.h"
#include "engine/targets/builtin.h"
#include "engine/targets/python_target.h"
#include "engine/targets/target_file.h"

namespace conform {

namespace {

// A diagnosis only repeats its own runs, so a small cache is enough.
constexpr std::size_t kMostCached = 256;
constexpr std::int64_t kMostCachedElements = kMaxElements;

std::int64_t elements_in(const Observation& run) {
  std::int64_t count = 0;
  for (const Observed tensor : run.tensors()) count += std::ssize(run.at(tensor).data);
  return count;
}

std::string cache_key(const Case& program, const RunOptions& options) {
  if (!options.cached || options.fresh || options.eager_only || program.race) return {};
  return fmt::format("{} {} {} {} {} {} {} {}", options.stage, options.disabled, options.settings,
                     options.fast_paths, options.bypass_front_end, options.every_stage, options.locate,
                     print_case(program));
}

}  // namespace

Execution Target::run(const Case& program, const Reference& reference, const RunOptions& options) {
  const std::string key = cache_key(program, options);
  if (const auto cached = cache_.find(key); cached != cache_.end()) return cached->second;
  Execution execution = execute(program, reference, options);
  if (execution.compiled.end != Observation::End::NotRun || options.locate) meter_.count_compile();
  if (!key.empty()) cached_elements_ += elements_in(execution.eager);
  if (cache_.size() >= kMostCached || cached_elements_ > kMostCachedElements) {
    cache_.clear();
    cached_elements_ = 0;
  }
  if (!key.empty() && execution.failure.empty() && execution.compiled.end != Observation::End::TimedOut)
    cache_.emplace(key, execution).first->second.is_cached = true;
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
