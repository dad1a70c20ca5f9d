#include "fuzz/campaign/mismatch_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "oracle/findings/corpus.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kMostExamples = 8;

// A reference mismatch is usually a mistake in the engine and not a compiler bug, so a campaign that compiles
// spends at most 1/20 of its time on reducing them.
constexpr int kTimeShareDivisor = 20;

std::string mismatch_report(const Case& program, const Judgement& judgement) {
  return fmt::format("## {}\n\n```\n{}\nengine:\n{}\neager:\n{}```\n\n", judgement.mismatch_description,
                     describe(program), describe(program, judgement.reference.observation),
                     describe(program, judgement.execution.eager));
}

// Mismatches of the same op usually differ only in the dtypes and ranks of their inputs.
std::string input_types(const Case& program) {
  std::string types;
  for (const Input& input : program.inputs) {
    types +=
        fmt::format("{}:{}:{} ", to_string(input.value.dtype), input.value.rank(), input.value.data.empty());
  }
  return types;
}

}  // namespace

Reduction MismatchLog::reduced(Reduction reduction, Target& target) {
  const double start = state_.seconds();
  ReduceOptions reducing{.judge = {.run = {.eager_only = true}}, .limit = limit_};
  if (options_.time && !options_.eager_only) {
    if (seconds_ > start / kTimeShareDivisor) return reduction;
    const auto share = std::chrono::ceil<std::chrono::milliseconds>(*options_.time / kTimeShareDivisor);
    reducing.limit.deadline = std::min(limit_.deadline, Clock::now() + share);
  }
  reduction = reduce(reduction, target, reducing);
  const double spent = (state_.seconds() - start) / options_.jobs;
  seconds_ += spent;
  state_.with([&](CampaignSummary& summary, FindingStore&) { summary.reduction_seconds += spent; });
  return reduction;
}

void MismatchLog::add(const Case& program, const Judgement& judgement, Target& target) {
  Reduction reduction{program, judgement, mismatch_of(judgement)};
  if (options_.reduce) reduction = reduced(std::move(reduction), target);
  const std::string kind(to_string(judgement.mismatch));
  const std::string id =
      reduction.minimal ? kind + "-" + op_names(reduction.program) : kUnreducedPrefix + kind;

  const std::scoped_lock lock(mutex_);
  const bool is_first = state_.with([&](CampaignSummary& summary, FindingStore&) {
    if (std::ranges::count(summary.mismatches, id, &MismatchSummary::id) == 0)
      summary.mismatches.push_back({id, 0, reduction.judgement.mismatch_description});
    return std::ranges::find(summary.mismatches, id, &MismatchSummary::id)->hits++ == 0;
  });
  if (is_first) {
    groups_[id].files = {{"case.json", pinned_text(reduction.program, target.info())},
                         {"report.md", fmt::format("# The engine and the eager mode of {} disagree\n\n",
                                                   target.info().version)}};
  }
  if (!groups_.contains(id)) return;
  auto& [files, shown] = groups_[id];
  if (shown.size() >= kMostExamples ||
      !shown.insert(error_gist(reduction.judgement.mismatch_description) + input_types(reduction.program))
           .second)
    return;
  files["report.md"] += mismatch_report(reduction.program, reduction.judgement);
  folder_.write("gaps/" + id, files);
}

}  // namespace conform
