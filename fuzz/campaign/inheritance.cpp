#include "fuzz/campaign/inheritance.h"

#include <algorithm>

namespace conform {
namespace {

// A race need not show every time.
constexpr int kTriesOfOldFinding = 5;

// Only the device that showed a finding can clear it.
bool is_fixed(const Finding& finding, Target& target, const ReduceOptions& limits) {
  if (!finding.target.device.empty() && finding.target.device != target.info().device) return false;
  JudgeOptions judging = limits.judge;
  judging.strides = std::ranges::count(finding.judgement.kinds, Kind::Stride) > 0;
  for (int attempt = 0; attempt < kTriesOfOldFinding; ++attempt) {
    if (limits.out_of_time()) return false;
    if (judge(finding.program, target, judging).verdict != Verdict::Agree) return false;
  }
  return true;
}

}  // namespace

void settle_inheritance(const Heirs& heirs, Target& target, bool recheck) {
  const auto& [ledger, catalog, triage, limits] = heirs;
  for (const Finding& finding : ledger.inherited()) {
    const std::string& id = finding.summary.id;
    const std::optional<std::string> found =
        finding.has_cause() ? catalog.find(finding.summary.cause) : std::nullopt;
    // A case of the corpus that is still worse than its record has just been filed again.
    if (finding.summary.known || (id.starts_with(kWorsenedPrefix) && ledger.has(id))) {
      ledger.forget(id);
    } else if (found && ledger.is_known(*found)) {
      ledger.supersede(id, *found);
    } else if (recheck && is_fixed(finding, target, limits)) {
      ledger.retire_as_fixed(id);
    } else if (finding.has_cause()) {
      ledger.adopt(id, catalog.restore(finding.summary.cause));
    } else {
      // It stays until its case has been given a cause.
      ledger.has(id) ? ledger.forget(id) : ledger.adopt(id, {.id = id});
      triage.recheck(finding.program, {.stands_for = id});
    }
  }
}

}  // namespace conform
