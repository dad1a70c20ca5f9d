#include "fuzz/campaign/reach.h"

#include "engine/program/parser.h"
#include "oracle/verdict/baseline.h"

namespace conform {
namespace {

// They have no op in common, so a change to one pass or one kind of kernel leaves at least one as it is.
constexpr const char* kTrivialPrograms[] = {"y = x @ x", "y = x + x", "y = x.sum()"};

// If a pack's code differs, its programs are compiled again alone to see which of them are reached. That is
// done for the first kFirstCompiledAlone of them, and then for at most one program in kShareCompiledAlone.
constexpr int kFirstCompiledAlone = 20;
constexpr int kShareCompiledAlone = 8;

Execution run_on_both_sides(const Case& program, const Reference& reference, Target& target,
                            JudgeOptions options) {
  options.reach = options.run.every_stage = true;
  Execution execution = target.run(program, reference, options.run);
  compare_code(program, reference, execution, target, options);
  return execution;
}

}  // namespace

Reach::Reach(Target& target, const JudgeOptions& options) : target_(target) {
  if (target.baseline() == nullptr || options.run.eager_only) return;
  for (const char* line : kTrivialPrograms) {
    const Case program = make_case({"x: float32[2, 2]"}, {line, "return y"});
    const Execution execution =
        run_on_both_sides(program, evaluate(program, target.info().dialect), target, options);
    if (execution.reached == true) mode_ = Mode::Everywhere;
    if (execution.reached != false || !execution.compiled.returned()) continue;
    mode_ = execution.code.empty() ? Mode::Unknown : Mode::Measured;
    return;
  }
}

bool Reach::is_worth_measuring(int pack) const {
  return mode_ == Mode::Measured &&
         (pack == 1 || in_differing_packs_ < kFirstCompiledAlone + programs_ / kShareCompiledAlone);
}

std::optional<bool> Reach::of(const Trial& trial, const Judgement& judgement, const PackOptions& packing) {
  ++programs_;
  const Execution& execution = judgement.execution;
  if (mode_ == Mode::Unknown) return std::nullopt;
  if (execution.compiled.end == Observation::End::NotRun) return false;
  if (mode_ == Mode::Everywhere) return true;
  if (execution.reached || !packing.judge.reach || packing.size == 1) return execution.reached;
  const bool is_affordable = is_worth_measuring(packing.size) && !packing.stop();
  ++in_differing_packs_;
  return is_affordable ? run_on_both_sides(trial.program, trial.reference, target_, packing.judge).reached
                       : std::nullopt;
}

}  // namespace conform
