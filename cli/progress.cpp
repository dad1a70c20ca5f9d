#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/console.h"
#include "engine/support/messages.h"

namespace conform {

std::string progress_text(const CampaignProgress& progress) {
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < progress.verdicts.size(); ++i) {
    if (progress.verdicts[i] == 0) continue;
    counts.push_back(fmt::format("{} {}", progress.verdicts[i], to_string(static_cast<Verdict>(i))));
  }
  if (progress.reference_mismatches > 0)
    counts.push_back(fmt::format("{} with a reference mismatch", progress.reference_mismatches));
  if (progress.unreduced > 0) counts.push_back(fmt::format("{} not examined", progress.unreduced));
  const auto seconds = static_cast<std::int64_t>(progress.seconds);
  const double rate = progress.seconds > 0 ? static_cast<double>(progress.programs) / progress.seconds : 0;
  return fmt::format("{}:{:02}  {} ({} new){}, {} ({:.{}f}/s){}{}", seconds / 60, seconds % 60,
                     counted(progress.findings, "finding"), progress.new_findings,
                     progress.fixed > 0 ? fmt::format(", {} fixed", progress.fixed) : "",
                     counted(progress.programs, "program") + progress.reach, rate, rate < 100 ? 1 : 0,
                     counts.empty() ? "" : ": ", join(counts));
}

void ProgressLine::update(const CampaignProgress& progress) {
  // A line that wrapped could not be redrawn, so it is cut to the terminal's width.
  if (const int width = terminal_width(STDERR_FILENO); width > 0) {
    std::fputs(fmt::format("\r{}\x1b[K", progress_text(progress).substr(0, width - 1)).c_str(), stderr);
    drawn_ = true;
  } else if (progress.seconds >= next_log_seconds_) {
    std::fputs((progress_text(progress) + "\n").c_str(), stderr);
    next_log_seconds_ = progress.seconds + std::clamp(progress.seconds / 4, 10.0, 300.0);
  }
}

void ProgressLine::clear() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

}  // namespace conform
