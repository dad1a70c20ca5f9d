#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "engine/support/messages.h"
#include "oracle/reducer/reducer.h"

// Finds the part of a compiler that has a bug, by switching parts off.
namespace conform {

// One run of a program that has shown a bug. The program may be a case or a user's script.
struct Experiment {
  std::string stage;       // The stage to compile with.
  std::string pass;        // The pass to switch off, if any.
  bool is_repeat = false;  // It confirms an earlier experiment, so it must not reuse that one's result.
};

// The result is inconclusive if the bug doesn't show but something else goes wrong, such as an error.
enum class ExperimentResult : std::uint8_t { Shows, Cured, Inconclusive };
using RunExperiment = std::function<ExperimentResult(const Experiment&)>;

// The bug shows in the last of the stages. Goes back from there, and returns the earliest one that still
// shows it, or an empty string if there are no stages.
std::string earliest_stage(std::span<const std::string> stages, const RunExperiment& run);

// Those passes of the stage for which switching that one pass off cures the bug.
Words blamed_passes(std::span<const TargetPass> passes, const std::string& stage, bool has_gradients,
                    const RunExperiment& run, const TimeLimit& limit);

// Whether the difference disappears with these options. Other tensors may still differ because of other bugs.
// If an error takes its place, that doesn't count as cured.
bool is_cured(const Reduction& reduction, Target& target, const JudgeOptions& options);

// `earliest_stage` for a case, from the target's own stage. The reduction gets the judgement on the stage
// that is returned. This function and the next add their compiles to `reduction.runs`.
std::string earliest_stage(Reduction& reduction, Target& target, const JudgeOptions& options);

// `blamed_passes` for a case, on `options.run.stage`.
Words blamed_passes(Reduction& reduction, Target& target, const JudgeOptions& options,
                    const TimeLimit& limit);

// The verdict on a case with only the first stages of the compiler.
struct StageResult {
  std::string stage;  // One of TargetInfo::stages.
  Judgement judgement;
};

// Judges the case on each stage except the target's own, whose judgement is passed in. For PyTorch these are
// the backends that its bug report template asks about.
std::vector<StageResult> judge_stages(const Case& program, const Judgement& on_own_stage, Target& target,
                                      JudgeOptions options = {});

}  // namespace conform
