#include "oracle/causes/blame.h"

#include <algorithm>

namespace conform {
namespace {

const std::string& stage_in(const JudgeOptions& options, const Target& target) {
  return options.run.stage.empty() ? target.info().stage : options.run.stage;
}

bool has_symptom(const Judgement& judgement, const Symptom& wanted) {
  return std::ranges::any_of(symptoms_of(judgement), [&](const Symptom& symptom) {
    return symptom.is_like(wanted) && symptom.tensor == wanted.tensor;
  });
}

// Other tensors may still differ, by other bugs. An error in its place cures nothing.
bool is_cured(Reduction& reduction, Target& target, const JudgeOptions& options) {
  const Judgement judgement = judge(reduction.program, reduction.judgement.reference, target, options);
  ++reduction.runs;
  const auto in_witness = [&](const Difference& found) {
    return found.tensor == reduction.symptom.tensor && found.kind <= reduction.symptom.kind;
  };
  return judgement.verdict == Verdict::Agree ||
         (!judgement.differences.empty() && std::ranges::none_of(judgement.differences, in_witness));
}

}  // namespace

bool shows_again(Reduction& reduction, Target& target, const JudgeOptions& options) {
  Judgement judgement = judge(reduction.program, reduction.judgement.reference, target, options);
  ++reduction.runs;
  const bool shown = has_symptom(judgement, reduction.symptom);
  if (shown) reduction.judgement = std::move(judgement);
  return shown;
}

std::string earliest_stage(Reduction& reduction, Target& target, JudgeOptions options) {
  const std::vector<std::string>& stages = target.info().stages;
  auto stage = std::ranges::find(stages, stage_in(options, target));
  if (stage == stages.end()) return {};
  for (; stage != stages.begin(); --stage) {
    options.run.stage = *(stage - 1);
    if (!shows_again(reduction, target, options)) break;
  }
  return *stage;
}

Words blamed_passes(Reduction& reduction, Target& target, const ReduceOptions& options) {
  Words passes;
  for (const TargetPass& pass : target.info().passes) {
    if (pass.stage != stage_in(options.judge, target) || options.out_of_time()) continue;
    JudgeOptions without = options.judge;
    without.run.disabled = {pass.name};
    if (!is_cured(reduction, target, without)) continue;
    // A race comes and goes by itself.
    if (!shows_again(reduction, target, options.judge)) return {};
    if (is_cured(reduction, target, without)) add_word(passes, pass.name);
  }
  return passes;
}

}  // namespace conform
