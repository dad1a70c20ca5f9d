#include "fuzz/campaign/gaps.h"

#include <fmt/core.h>

#include <algorithm>

#include "oracle/findings/corpus.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr std::size_t kMostExamples = 8;

// A gap is our mistake and no bug of the target, so a campaign that compiles gives them only this part of its
// time.
constexpr int kShareOfTime = 20;

std::string gap_report(const Case& program, const Judgement& judgement) {
  return fmt::format("## {}\n\n```\n{}\nengine:\n{}\neager:\n{}```\n\n", judgement.reference_gap,
                     describe(program), describe(program, judgement.reference.observation),
                     describe(program, judgement.execution.eager));
}

// Gaps of one op differ in little but this.
std::string input_types(const Case& program) {
  std::string types;
  for (const Input& input : program.inputs) {
    types +=
        fmt::format("{}:{}:{} ", to_string(input.value.dtype), input.value.rank(), input.value.data.empty());
  }
  return types;
}

}  // namespace

Reduction Gaps::reduced(Reduction gap, Target& target) {
  const double start = state_.seconds();
  ReduceOptions reducing{.judge = {.run = {.eager_only = true}}, .limit = limit_};
  if (options_.time && !options_.eager_only) {
    if (seconds_ > start / kShareOfTime) return gap;
    const auto share = std::chrono::ceil<std::chrono::milliseconds>(*options_.time / kShareOfTime);
    reducing.limit.deadline = std::min(limit_.deadline, Clock::now() + share);
  }
  gap = reduce(gap, target, reducing);
  const double spent = (state_.seconds() - start) / options_.jobs;
  seconds_ += spent;
  state_.with([&](CampaignSummary& summary, FindingStore&) { summary.reduction_seconds += spent; });
  return gap;
}

void Gaps::add(const Case& program, const Judgement& judgement, Target& target) {
  Reduction gap{program, judgement, gap_of(judgement)};
  if (options_.reduce) gap = reduced(std::move(gap), target);
  const std::string kind(to_string(judgement.gap));
  const std::string id = gap.minimal ? kind + "-" + op_names(gap.program) : kUnreducedPrefix + kind;

  const std::scoped_lock lock(mutex_);
  const bool is_first = state_.with([&](CampaignSummary& summary, FindingStore&) {
    if (std::ranges::count(summary.gaps, id, &GapSummary::id) == 0)
      summary.gaps.push_back({id, 0, gap.judgement.reference_gap});
    return std::ranges::find(summary.gaps, id, &GapSummary::id)->hits++ == 0;
  });
  if (is_first) {
    groups_[id].files = {{"case.json", pinned_text(gap.program, target.info())},
                         {"report.md", fmt::format("# The engine and the eager mode of {} disagree\n\n",
                                                   target.info().version)}};
  }
  if (!groups_.contains(id)) return;
  auto& [files, shown] = groups_[id];
  if (shown.size() >= kMostExamples ||
      !shown.insert(error_gist(gap.judgement.reference_gap) + input_types(gap.program)).second)
    return;
  files["report.md"] += gap_report(gap.program, gap.judgement);
  folder_.write("gaps/" + id, files);
}

}  // namespace conform
