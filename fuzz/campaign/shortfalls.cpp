#include "fuzz/campaign/shortfalls.h"

#include <fmt/core.h>

#include <algorithm>

#include "oracle/verdict/shortfalls.h"

namespace conform {

std::vector<std::string> shortfalls_of(const CampaignSummary& summary, bool fails_anyway) {
  std::vector<std::string> found = summary.shortfalls;
  const Checkpoint& checkpoint = summary.checkpoint;
  if (summary.sources.size() > 1) return found;
  const auto add = [&](const std::string& why) {
    if (std::ranges::count(found, why) == 0) found.push_back(why);
  };
  std::int64_t all = 0;
  std::int64_t compared = 0;
  for (const auto& [verdict, count] : summary.verdicts) {
    all += count;
    if (verdict == to_string(Verdict::Agree) || verdict == to_string(Verdict::Diverge) ||
        verdict == to_string(Verdict::Inherited))
      compared += count;
  }
  // A program with a reference mismatch is never a finding, so it doesn't count as compared.
  if (checkpoint.setup.find("eager-only") == std::string::npos) compared -= summary.reference_mismatches;
  if (const auto why = compared_too_few(std::max<std::int64_t>(compared, 0), all, "program")) add(*why);
  if (summary.programs == 0) {
    add("no program was judged");
  } else if (checkpoint.generated == 0 && !checkpoint.setup.empty() && !fails_anyway) {
    add("it ended before its first generated program");
  }
  if (checkpoint.has_unmatched_difference && !fails_anyway)
    add("a divergence could be neither confirmed nor ruled out: see the folder 'pending'");
  const bool has_budget = checkpoint.end_seconds > 0 || checkpoint.end_programs > 0;
  if (!checkpoint.finished && has_budget && !fails_anyway)
    add("it was stopped before the end of its budget; the same command resumes it");
  return found;
}

}  // namespace conform
