#include "cli/target_pool.h"

#include "cli/console.h"

namespace conform {

Target* TargetPool::get(const TargetOptions& options) {
  const auto [entry, first] = targets_.try_emplace({options.name, options.dialect, options.faults});
  try {
    if (first) entry->second = start_target(options);
  } catch (const TargetError& error) {
    warn(error.what());
  }
  return entry->second.get();
}

}  // namespace conform
