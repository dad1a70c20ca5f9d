#include "fuzz/campaign/unsupported_ops.h"

#include <algorithm>

#include "engine/eager/uses.h"
#include "oracle/causes/pattern.h"

namespace conform {
namespace {

constexpr double kFirstSuspicion = 0.1;
constexpr double kLeastBlame = 0.8;

// A failure makes its whole pack fail, and so costs as much as many programs. That is why even a low
// suspicion leaves an op out often: in 45% of the programs at 0.15, and in 98% at a third. It is never left
// out always, because the suspicion may be wrong.
constexpr double kLeastSuspicion = 0.15;
constexpr double kPercentForFullSuspicion = 300;
constexpr double kMostPercent = 98;

constexpr double kRecentPrograms = 20;
constexpr double kOften = 0.25;

}  // namespace

double UnsupportedOps::Tally::suspicion() const {
  return (failed + kFirstSuspicion) / (failed + compiled + 1);
}

bool UnsupportedOps::Tally::is_left_out(Choices& choices) const {
  return failed >= kLeastBlame && suspicion() >= kLeastSuspicion &&
         choices.percent(static_cast<int>(std::min(kMostPercent, kPercentForFullSuspicion * suspicion())));
}

bool UnsupportedOps::fails_often() const {
  const std::scoped_lock lock(mutex_);
  return recent_failures_ > kOften;
}

// The ops and dtypes of a failed program share the blame, in proportion to how often each has failed before.
void UnsupportedOps::learn(const Case& program, const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  if (!constructs_of(program).empty()) return;  // A construct is more likely to be at fault than any op.
  if (!execution.eager.returned() || execution.compiled.end == Observation::End::NotRun) return;
  const DTypeSet used = dtypes_used(program, dialect_);
  const std::scoped_lock lock(mutex_);
  recent_failures_ += ((execution.compiled.returned() ? 0 : 1) - recent_failures_) / kRecentPrograms;
  Words names;
  for (const Statement& statement : program.body) names.insert(display_name(statement));
  std::vector<Tally*> tallies;
  for (const std::string& name : names) tallies.push_back(&ops_[name]);
  for (const DType dtype : kDTypes) {
    if (used.has(dtype)) tallies.push_back(&dtypes_[dtype]);
  }
  double total = 0;
  for (const Tally* tally : tallies) total += tally->suspicion();
  for (Tally* tally : tallies) {
    execution.compiled.returned() ? void(++tally->compiled)
                                  : void(tally->failed += tally->suspicion() / total);
  }
}

std::optional<Scope> UnsupportedOps::draw_scope(Choices& choices) const {
  const std::scoped_lock lock(mutex_);
  Scope scope = scope_;
  bool is_narrower = false;
  for (const auto& [name, tally] : ops_)
    is_narrower |= tally.is_left_out(choices) && scope.skipped.insert(name).second;
  for (const auto& [dtype, tally] : dtypes_) {
    if (!tally.is_left_out(choices) || (scope.dtypes - DTypeSet{dtype}).empty()) continue;
    scope.dtypes = scope.dtypes - DTypeSet{dtype};
    is_narrower = true;
  }
  return is_narrower ? std::optional(std::move(scope)) : std::nullopt;
}

}  // namespace conform
