#include "cli/target_pool.h"

#include "cli/console.h"
#include "engine/support/error.h"

namespace conform {

std::unique_ptr<Target> start_with_warnings(const TargetOptions& options) {
  std::unique_ptr<Target> target = start_target(options);
  for (const std::string& warning : target->info().warnings) warn(options.name + ": " + warning);
  return target;
}

Case prepare_for_target(const Target& target, Case program, const std::string& path) {
  const std::shared_ptr<Framework>& framework = target.info().framework;
  if (const std::optional<std::string> why = framework ? framework->refusal(program) : std::nullopt)
    throw CaseError(path + ": " + *why);
  return for_target(std::move(program), target.info());
}

Target* TargetPool::get(const TargetOptions& options, int job) {
  std::unique_lock lock(mutex_);
  const auto [entry, first] = targets_.try_emplace({job, options.name, options.dialect, options.faults});
  lock.unlock();
  std::unique_ptr<Target>& target = entry->second;
  if (!first) return target.get();
  try {
    target = start_target(options);
    for (const std::string& warning : target->info().warnings) warn_once(options.name + ": " + warning);
  } catch (const TargetError& error) {
    warn_once(error.what());
  }
  return target.get();
}

void TargetPool::warn_once(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (warnings_.insert(message).second) warn(message);
}

}  // namespace conform
