#include "fuzz/campaign/job.h"

#include <algorithm>

#include "engine/targets/frameworks.h"
#include "fuzz/campaign/exercise.h"

namespace conform {
namespace {

constexpr int kPacksInBatch = 12;

// A framework takes as long for a program as the generator for hundreds.
constexpr int kCandidatesIfSlow = 30;
constexpr int kCandidatesIfFast = 8;

// Even the surest of a known cause's programs are sent now and then, to see what lies behind them.
constexpr int kMostPercentAvoided = 95;
constexpr std::uint64_t kSteeringSeed = 0x73746565;

SelectionOptions selection_for(const CampaignOptions& options, const TargetInfo& target) {
  // A comparison of the engine with eager mode is of the generator's own programs.
  if (options.eager_only) return {.observable = false, .novelty = false, .mutation = false};
  const Ideas& ideas = options.ideas;
  return {.candidates = find_framework_target(target.name) != nullptr ? kCandidatesIfSlow : kCandidatesIfFast,
          .observable = ideas.observable,
          .novelty = ideas.novelty,
          .mutation = ideas.mutation,
          .thrift = ideas.thrift};
}

}  // namespace

Job::Job(const Shared& shared, Target& target)
    : shared_(shared),
      target_(target),
      packing_{.judge = shared.limits.judge,
               .size = shared.options.ideas.packing && !shared.options.eager_only ? target.info().pack : 1,
               .stop = [&limits = shared.limits] { return limits.out_of_time(); },
               .predict = shared.options.ideas.prediction},
      packer_(target),
      selector_(shared.generating, selection_for(shared.options, target.info()), shared.options.seed),
      tracer_(target.info().dialect) {
  packing_.judge.run.shortcuts = shared.options.ideas.shortcuts;
}

std::int64_t Job::batch_size() const { return packing_.size == 1 ? 1 : kPacksInBatch * packing_.size; }

bool Job::judge_batch(std::int64_t first, std::int64_t end) {
  for (const Case& parent : shared_.ledger.parents(parents_)) {
    selector_.add_parent(parent);
    ++parents_;
  }
  std::vector<Trial> trials;
  std::vector<Catalog::Forecast> forecasts;
  for (std::int64_t index = first; index < end; ++index) {
    auto [program, reference] = choose(index);
    forecasts.push_back(shared_.catalog.forecast(program, reference));
    trials.push_back({std::move(program), std::move(reference), forecasts.back().chance_of_failure});
  }
  std::vector<Recheck> rechecks = shared_.triage.take_rechecks();
  for (Recheck& recheck : rechecks) trials.push_back(std::move(recheck.trial));

  PackResult result = packer_.judge(trials, packing_);
  shared_.ledger.count_compiles(result.compiles);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Case& program = trials[i].program;
    const std::optional<Judgement>& judgement = result.judgements[i];
    const bool generated = i < forecasts.size();
    Lead::History history = generated ? Lead::History() : std::move(rechecks[i - forecasts.size()].history);
    if (!judgement || judgement->execution.failure == kAbandoned) {
      history.keep();
      continue;
    }
    if (judgement->verdict == Verdict::Error) history.keep();
    const Exercise exercise = generated || history.peelings == 0 ? sample(program, *judgement) : Exercise();
    if (generated && judgement->verdict <= Verdict::Diverge)
      shared_.catalog.record(forecasts[i], judgement->verdict == Verdict::Diverge);
    // A divergence is saved before it is counted.
    if (judgement->verdict == Verdict::Diverge || judgement->gap != Gap::None)
      shared_.triage.admit(program, *judgement, target_, std::move(history));
    if (generated)
      shared_.ledger.count_generated(first + static_cast<std::int64_t>(i), program, *judgement, exercise);
  }
  for (auto& [pack, judgement] : result.failed_packs) {
    shared_.triage.admit(std::move(pack), std::move(judgement), target_);
  }
  return !trials.empty();
}

// Gives what the program exercised on the target, and keeps it if it is a good sample.
Exercise Job::sample(const Case& program, const Judgement& judgement) {
  if (judgement.verdict > Verdict::Diverge) return {};
  Exercise exercise = exercise_of(program, judgement.reference, tracer_);
  if (judgement.verdict == Verdict::Agree && judgement.gap == Gap::None && !shared_.options.eager_only)
    shared_.samples.offer(program, exercise, target_.info());
  return exercise;
}

// A theory that is seldom borne out says little about a program, and would only fence off other bugs.
Generated Job::choose(std::int64_t index) {
  if (!shared_.options.ideas.steering || shared_.options.eager_only) return selector_.next(index, {});
  // One roll serves all the candidates. With one each, some of so many would nearly always slip through.
  const int roll = Choices(shared_.options.seed ^ kSteeringSeed, index).below(100);
  return selector_.next(index, [&](const Generated& candidate) {
    const double chance = shared_.catalog.forecast(candidate.program, candidate.reference).chance;
    return roll < std::min(static_cast<int>(200 * chance), kMostPercentAvoided);
  });
}

}  // namespace conform
