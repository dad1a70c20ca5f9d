#include "oracle/causes/blame.h"

#include <algorithm>

namespace conform {
namespace {

RunExperiment experiments_on(Reduction& reduction, Target& target, const JudgeOptions& usual) {
  return [&](const Experiment& experiment) {
    JudgeOptions options = usual;
    options.run.stage = experiment.stage;
    if (experiment.is_repeat) options.run.cached = false;
    if (experiment.pass.empty())
      return reproduces(reduction, target, options) ? ExperimentResult::Shows
                                                    : ExperimentResult::Inconclusive;
    options.run.disabled = {experiment.pass};
    ++reduction.runs;
    return is_cured(reduction, target, options) ? ExperimentResult::Cured : ExperimentResult::Inconclusive;
  };
}

}  // namespace

std::string earliest_stage(std::span<const std::string> stages, const RunExperiment& run) {
  while (stages.size() > 1 && run({.stage = stages[stages.size() - 2]}) == ExperimentResult::Shows)
    stages = stages.first(stages.size() - 1);
  return stages.empty() ? "" : stages.back();
}

Words blamed_passes(std::span<const TargetPass> passes, const std::string& stage, bool has_gradients,
                    const RunExperiment& run, const TimeLimit& limit) {
  Words blamed;
  for (const TargetPass& pass : passes) {
    if (pass.stage != stage || (pass.needs_gradients && !has_gradients) || limit.is_up()) continue;
    if (run({.stage = stage, .pass = pass.name}) != ExperimentResult::Cured) continue;
    // A race can disappear by chance, so both runs are repeated before the pass is blamed.
    if (run({.stage = stage, .is_repeat = true}) != ExperimentResult::Shows) return {};
    if (run({.stage = stage, .pass = pass.name, .is_repeat = true}) == ExperimentResult::Cured)
      blamed.insert(pass.name);
  }
  return blamed;
}

bool is_cured(const Reduction& reduction, Target& target, const JudgeOptions& options) {
  const Judgement judgement = judge(reduction.program, reduction.judgement.reference, target, options);
  const auto in_witness = [&](const Difference& found) {
    return found.tensor == reduction.difference.tensor &&
           !is_more_severe(reduction.difference.kind, found.kind);
  };
  return judgement.is_clean() ||
         (!judgement.differences.empty() && std::ranges::none_of(judgement.differences, in_witness));
}

std::string earliest_stage(Reduction& reduction, Target& target, const JudgeOptions& options) {
  const std::vector<std::string>& stages = target.info().stages;
  const auto own = std::ranges::find(stages, target.info().stage);
  if (own == stages.end()) return {};
  return earliest_stage({stages.begin(), own + 1}, experiments_on(reduction, target, options));
}

Words blamed_passes(Reduction& reduction, Target& target, const JudgeOptions& options,
                    const TimeLimit& limit) {
  return blamed_passes(target.info().passes, options.run.stage, has_gradients(reduction.program),
                       experiments_on(reduction, target, options), limit);
}

std::vector<StageResult> judge_stages(const Case& program, const Judgement& on_own_stage, Target& target,
                                      JudgeOptions options) {
  std::vector<StageResult> results;
  bool is_later = false;
  for (const std::string& stage : target.info().stages) {
    options.run.stage = stage;
    // A later stage is slow without fast paths, and is expected to go wrong in the same way.
    options.run.fast_paths = is_later;
    Judgement judgement = stage == target.info().stage ? on_own_stage : judge(program, target, options);
    options.run.fast_paths = false;
    if (is_later && judgement.kinds != on_own_stage.kinds) judgement = judge(program, target, options);
    is_later = is_later || stage == target.info().stage;
    // A stage that the target doesn't normally use has cold caches, so a timeout may only mean that it is
    // slow.
    if (stage != target.info().stage && judgement.kinds == std::vector{Kind::Timeout})
      judgement = confirm(program, judgement, target, options);
    results.push_back({stage, std::move(judgement)});
  }
  return results;
}

}  // namespace conform
