#include "reports/check_sharing.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace conform {
namespace {

// Lines of torch.utils.collect_env's output that show environment variables, or the paths of cuDNN's
// libraries.
constexpr std::string_view kPrivateLineStarts[] = {"CUDA_MODULE_LOADING", "Caching allocator config", "/",
                                                   "cuDNN version: /"};

}  // namespace

bool holds_source(const CheckReport& report) {
  return report.is_script && report.verdict == Verdict::Diverge && !report.minimal;
}

CheckReport for_sharing(CheckReport report) {
  report.target = for_sharing(std::move(report.target));
  if (!report.is_script) return report;
  const Shareable& shareable = report.shareable;
  report.path = std::filesystem::path(report.path).filename().string();
  report.notes = shareable.notes;
  report.shortfall = shareable.shortfall;
  report.whole = shareable.whole;
  report.listing = shareable.listing;
  report.blame.stage = shareable.stage;
  report.origin = shareable.origin;
  // A signature may name a pass or an op of the user's own.
  for (BugSignature& signature : report.blame.signatures) {
    const Origin origin = shareable.origin.value_or(Origin());
    signature = {origin.stage, origin.pass, signature.op.empty() ? "" : origin.place.op};
  }
  report.workaround = shareable.workaround;
  return report;
}

TargetInfo for_sharing(TargetInfo target) {
  std::istringstream lines(target.environment);
  std::vector<std::string> kept;
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::none_of(kPrivateLineStarts,
                             [&](std::string_view start) { return line.starts_with(start); }))
      kept.push_back(line);
  }
  target.environment = join(kept, "\n");
  return target;
}

}  // namespace conform
