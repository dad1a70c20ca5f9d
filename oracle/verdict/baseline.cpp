#include "oracle/verdict/baseline.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/calls.h"
#include "oracle/verdict/pack.h"
#include "oracle/verdict/symptom.h"

namespace conform {
namespace {

bool touches(const Difference& difference, std::optional<Observed> tensor) {
  return tensor && (difference.tensor == tensor || difference.other == tensor);
}

// If the baseline gets a tensor wrong in any way, a difference in that tensor says nothing about the target.
// The exception is wrong strides on the baseline, which excuse only wrong strides.
bool is_excused_by(const Difference& ours, const Difference& theirs) {
  if (theirs.kind == Kind::Stride) return ours.kind == Kind::Stride && ours.tensor == theirs.tensor;
  return touches(theirs, ours.tensor) || touches(theirs, ours.other);
}

// Removes the baseline's differences (`theirs`) from `ours`. A baseline that raises or refuses the case says
// nothing about results, so it excuses only the same error.
void subtract(const Judgement& theirs, const std::string& baseline, Judgement& ours) {
  if (theirs.verdict == Verdict::Error) {
    ours.execution.failure = theirs.execution.failure;
    return withdraw(ours, Verdict::Error, fmt::format("on the baseline {}: {}", baseline, theirs.rule));
  }
  if (theirs.verdict != Verdict::Diverge) return;
  if (ours.differences.empty()) {
    if (!differences_of(ours).front().is_like(differences_of(theirs).front())) return;
  } else {
    std::erase_if(ours.differences, [&](const Difference& difference) {
      return std::ranges::any_of(theirs.differences,
                                 [&](const Difference& other) { return is_excused_by(difference, other); });
    });
    std::erase_if(ours.kinds, [&](Kind kind) {
      return std::ranges::count(ours.differences, kind, &Difference::kind) == 0;
    });
    if (!ours.differences.empty()) return;
  }
  withdraw(ours, Verdict::Inherited, fmt::format("it diverges on the baseline {} too", baseline));
}

// An option chosen by --vary-options is passed to the baseline too, if the baseline accepts it. An option
// that the user has set is what is being tested, so the baseline runs without it.
Case for_baseline(Case program, const TargetInfo& target, const TargetInfo& baseline) {
  std::erase_if(program.options, [&](const auto& option) {
    const auto values = baseline.vary.find(option.first);
    return values == baseline.vary.end() || std::ranges::count(values->second, option.second) == 0 ||
           (target.custom && target.custom->options.contains(option.first));
  });
  return program;
}

}  // namespace

void subtract_baseline(std::vector<std::pair<const Case*, Judgement*>> cases, Target& target,
                       const JudgeOptions& options) {
  Target* baseline = target.baseline();
  if (baseline == nullptr) return;
  const TargetInfo& info = baseline->info();
  PackOptions packing{.size = info.pack};
  packing.judge.run = {
      .fresh = options.run.fresh,
      .timeout_factor = options.run.timeout_factor,
      .fast_paths = options.run.fast_paths,
      // If only the baseline skipped a stage, a bug in that stage would be blamed on the target.
      .every_stage = options.run.every_stage || target.info().skips_front_end != info.skips_front_end};

  std::erase_if(cases, [](const auto& entry) { return entry.second->verdict != Verdict::Diverge; });
  std::vector<Trial> trials;
  for (const auto& [program, judgement] : cases) {
    const Case judged = judgement->warmup > 0 ? up_to_call(*program, judgement->warmup) : *program;
    trials.push_back({for_baseline(judged, target.info(), info), judgement->reference});
    trials.back().program.strides |= judgement->has(Kind::Stride);
  }
  const PackResult result = judge_packed(trials, *baseline, packing);
  for (std::size_t i = 0; i < cases.size(); ++i)
    subtract(result.judgements[i].value_or(Judgement()), info.name, *cases[i].second);
}

void compare_code(const Case& program, const Reference& reference, Execution& execution, Target& target,
                  const JudgeOptions& options) {
  Target* baseline = target.baseline();
  if (!options.reach || baseline == nullptr || execution.compiled.end == Observation::End::NotRun) return;
  const Execution theirs =
      baseline->run(for_baseline(program, target.info(), baseline->info()), reference, options.run);
  // A run that was cut short reports no code, which says nothing about the change.
  const auto has_ended = [](const Execution& run) {
    return run.failure.empty() && run.compiled.end != Observation::End::TimedOut &&
           run.compiled.end != Observation::End::Crashed;
  };
  if (has_ended(execution) && has_ended(theirs)) execution.reached = theirs.code != execution.code;
}

}  // namespace conform
