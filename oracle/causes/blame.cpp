#include "oracle/causes/blame.h"

#include <algorithm>

namespace conform {

bool is_cured(const Reduction& reduction, Target& target, const JudgeOptions& options) {
  const Judgement judgement = judge(reduction.program, reduction.judgement.reference, target, options);
  const auto in_witness = [&](const Difference& found) {
    return found.tensor == reduction.difference.tensor &&
           !is_more_severe(reduction.difference.kind, found.kind);
  };
  return judgement.is_clean() ||
         (!judgement.differences.empty() && std::ranges::none_of(judgement.differences, in_witness));
}

std::string earliest_stage(Reduction& reduction, Target& target, JudgeOptions options) {
  const std::vector<std::string>& stages = target.info().stages;
  auto stage = std::ranges::find(stages, target.info().stage);
  if (stage == stages.end()) return {};
  for (; stage != stages.begin(); --stage) {
    options.run.stage = *(stage - 1);
    if (!reproduces(reduction, target, options)) break;
  }
  return *stage;
}

Words blamed_passes(Reduction& reduction, Target& target, const JudgeOptions& options,
                    const TimeLimit& limit) {
  Words passes;
  for (const TargetPass& pass : target.info().passes) {
    if (pass.stage != options.run.stage || limit.is_up()) continue;
    if (pass.needs_gradients && !has_gradients(reduction.program)) continue;
    JudgeOptions without = options;
    without.run.disabled = {pass.name};
    ++reduction.runs;
    if (!is_cured(reduction, target, without)) continue;
    // A race can disappear by chance, so both runs are repeated before the pass is blamed.
    JudgeOptions with = options;
    with.run.cached = without.run.cached = false;
    if (!reproduces(reduction, target, with)) return {};
    ++reduction.runs;
    if (is_cured(reduction, target, without)) passes.insert(pass.name);
  }
  return passes;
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
