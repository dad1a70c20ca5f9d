#include "engine/targets/framework_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "engine/program/options.h"
#include "engine/support/error.h"

namespace conform {

bool FrameworkTarget::takes_options() const {
  return !set_options.empty() || own.compile.find("{options}") != std::string::npos;
}

const Stage& FrameworkTarget::stage(std::string_view wanted) const {
  const auto found = std::ranges::find(stages, wanted, &Stage::name);
  return found == stages.end() ? own : *found;
}

// The settings that all targets of a framework share have a tracker for all stages, so there is always one.
const Tracker& FrameworkTarget::tracker(const std::string& stage_name) const {
  return *std::find_if(trackers.rbegin(), trackers.rend(), [&](const Tracker& next) {
    return next.stages.empty() || std::ranges::count(next.stages, stage_name) > 0;
  });
}

void check_options(const Case& program, const FrameworkTarget& target) {
  for (const auto& [key, value] : program.options) {
    const auto varied = target.vary.find(key);
    if (target.options.contains(key) ||
        (varied != target.vary.end() && std::ranges::count(varied->second, value) > 0))
      continue;
    throw CaseError(
        fmt::format("options: a case cannot set {} on {} by itself; if you trust it, add --option {}",
                    quote(key), target.name, printable(shell_word(option_text(key, value)))));
  }
}

void check_device(std::string_view device) {
  const std::size_t colon = std::min(device.find(':'), device.size());
  const bool named = colon > 0 && device.substr(0, colon).find_first_not_of("abcdefghijklmnopqrstuvwxyz_") ==
                                      std::string_view::npos;
  const bool numbered = colon + 1 < device.size() &&
                        device.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
  if (named && (colon == device.size() || numbered)) return;
  throw std::invalid_argument(
      fmt::format("device '{}': expected a name such as cpu, cuda or cuda:1", device));
}

}  // namespace conform
