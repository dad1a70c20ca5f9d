#include "fuzz/campaign/unsupported_ops.h"

#include <algorithm>
#include <set>

#include "engine/eager/analysis.h"
#include "engine/eager/uses.h"
#include "fuzz/generator/kernel_name.h"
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

// A compiler turns a write to a view into writes to its base, so the ops that made the view may be at fault.
bool is_involved(const Analysis& analysis, int statement, int failed) {
  const int first = first_statement(analysis.program(), Step::Phase::Call);
  const std::vector<NameId>& results = analysis.program().body[statement].results;
  const auto is_written = [&](NameId changed) {
    return analysis.is_view(changed) && !results.empty() && analysis.share_memory(changed, results[0]);
  };
  return statement == failed ||
         (statement < failed && analysis.action(first + statement).role == Role::View &&
          std::ranges::any_of(analysis.action(first + failed).changes, is_written));
}

}  // namespace

// A runtime lacks many ops, so a campaign on an exporter starts with the small batches that learning needs.
UnsupportedOps::UnsupportedOps(const TargetInfo& target)
    : dialect_(target.dialect),
      scope_(target.scope),
      recent_failures_(framework_of(target) != nullptr && framework_of(target)->own.exports ? 1 : 0) {}

double UnsupportedOps::Tally::suspicion() const {
  return (failed + kFirstSuspicion) / (failed + compiled + 1);
}

bool UnsupportedOps::Tally::is_left_out(Choices& choices) const {
  return failed >= kLeastBlame && suspicion() >= kLeastSuspicion &&
         choices.percent(static_cast<int>(std::min(kMostPercent, kPercentForFullSuspicion * suspicion())));
}

bool UnsupportedOps::leaves_out_unmodelled_ops(Choices& choices) const {
  const std::scoped_lock lock(mutex_);
  return unmodelled_.suspicion() > kOften && choices.percent(static_cast<int>(100 * unmodelled_.suspicion()));
}

bool UnsupportedOps::fails_often() const {
  const std::scoped_lock lock(mutex_);
  return recent_failures_ > kOften;
}

std::vector<UnsupportedOps::Use> UnsupportedOps::uses_in(const Analysis& analysis) {
  const Case& program = analysis.program();
  std::vector<Use> uses;
  for (const Statement& statement : program.body) {
    const std::vector<NameId> operands = operands_of(statement);
    const int index = first_statement(program, Step::Phase::Call) + static_cast<int>(uses.size());
    const Array* first = operands.empty() ? nullptr : analysis.before(index, operands[0]);
    Use& use = uses.emplace_back(Use{display_name(statement), {}, statement.op->unmodelled != nullptr});
    if (first != nullptr && use.op != kCustomOp) use.kernel = {kernel_name(statement), first->dtype};
  }
  return uses;
}

double UnsupportedOps::suspicion_of(const Use& use) {
  return std::max(ops_[use.op].suspicion(), use.kernel ? kernels_[*use.kernel].suspicion() : 0);
}

// A runtime often lacks an op only for some dtypes. So a modelled op, which many programs need, is blamed as
// a whole only once it has failed with another dtype too.
void UnsupportedOps::blame(const Use& use, double share) {
  const auto failed_otherwise = [&](DType dtype) {
    const auto other = kernels_.find({use.kernel->first, dtype});
    return dtype != use.kernel->second && other != kernels_.end() &&
           other->second.failed > other->second.compiled;
  };
  if (use.kernel) kernels_[*use.kernel].failed += share;
  const bool is_whole = !use.kernel || use.is_unmodelled || std::ranges::any_of(kDTypes, failed_otherwise);
  // A kernel's name may cover one form of an op, as `view(dtype)` does, or several ops, as `_foreach_` does.
  // If the whole op is missing, such a kernel is avoided for every dtype.
  if (is_whole && use.kernel && use.kernel->first != use.op) {
    for (const DType dtype : kDTypes) kernels_[{use.kernel->first, dtype}].failed += share;
  } else if (is_whole) {
    ops_[use.op].failed += share;
  }
}

// The statements and dtypes of a failed program share the blame, in proportion to how often each has failed
// before. If the error names a statement, only the statements involved in it are blamed.
void UnsupportedOps::learn(const Case& program, const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  if (!execution.eager.returned() || execution.compiled.end == Observation::End::NotRun) return;
  const bool is_located = !execution.compiled.returned() && execution.failed_statement >= 0;
  // Other constructs are more likely to be at fault than any op.
  if (std::ranges::any_of(constructs_of(program), [](Construct used) { return used != Construct::State; }))
    return;
  const Analysis analysis(program, dialect_, true);
  const std::vector<Use> all = uses_in(analysis);
  std::set<Use> uses;
  for (int i = 0; i < std::ssize(all); ++i) {
    if (!is_located || is_involved(analysis, i, execution.failed_statement)) uses.insert(all[i]);
  }
  const DTypeSet used = dtypes_used(program, dialect_);
  const std::scoped_lock lock(mutex_);
  recent_failures_ += ((execution.compiled.returned() ? 0 : 1) - recent_failures_) / kRecentPrograms;
  if (std::ranges::any_of(all, [](const Use& use) { return use.is_unmodelled && use.op != kCustomOp; })) {
    unmodelled_.failed += execution.refusal.empty() ? 0 : 1;
    unmodelled_.compiled += execution.refusal.empty() ? 1 : 0;
  }
  std::vector<Tally*> dtypes;
  for (const DType dtype : kDTypes) {
    if (used.has(dtype)) dtypes.push_back(&dtypes_[dtype]);
  }
  if (execution.compiled.returned()) {
    for (Tally* tally : dtypes) ++tally->compiled;
    for (const Use& use : uses) {
      ++ops_[use.op].compiled;
      if (use.kernel) ++kernels_[*use.kernel].compiled;
    }
    return;
  }
  double of_uses = 0;
  std::map<Use, double> suspicions;
  for (const Use& use : uses) of_uses += suspicions[use] = suspicion_of(use);
  double total = of_uses;
  for (const Tally* tally : dtypes) total += tally->suspicion();
  for (Tally* tally : dtypes) tally->failed += tally->suspicion() / total;
  for (const auto& [use, suspicion] : suspicions) blame(use, suspicion / (is_located ? of_uses : total));
}

std::optional<Scope> UnsupportedOps::draw_scope(Choices& choices) const {
  const std::scoped_lock lock(mutex_);
  Scope scope = scope_;
  bool is_narrower = false;
  for (const auto& [name, tally] : ops_)
    is_narrower |= tally.is_left_out(choices) && scope.skipped.insert(name).second;
  for (const auto& [kernel, tally] : kernels_) {
    if (!tally.is_left_out(choices)) continue;
    DTypeSet& skipped = scope.skipped_dtypes[kernel.first];
    skipped = skipped | DTypeSet{kernel.second};
    is_narrower = true;
  }
  for (const auto& [dtype, tally] : dtypes_) {
    if (!tally.is_left_out(choices) || (scope.dtypes - DTypeSet{dtype}).empty()) continue;
    scope.dtypes = scope.dtypes - DTypeSet{dtype};
    is_narrower = true;
  }
  return is_narrower ? std::optional(std::move(scope)) : std::nullopt;
}

}  // namespace conform
