// Measures how often `builtin`, with three simulated Paddle bugs, predicts what Paddle's to_static does. Each
// mispredicted program is reduced, printed and saved. It shows either a flaw in the simulation or a Paddle
// bug that is not simulated. Exits with 1 if under 95% are predicted.
//
// The simulation was tuned on seeds 1 to 4, so measure on another. Its known flaws are which composite ops
// reuse a temporary's buffer, and the mix of dtypes that a dropped `cast_` leaves. The other known misses are
// Paddle's bugs, such as a dynamic size that reaches a check as -1, or a dtype that is inferred wrongly.

#include <cstdio>
#include <filesystem>

#include "benchmarks/arguments.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "oracle/reducer/reducer.h"
#include "oracle/verdict/tolerance.h"
#include "oracle/verdict/verdict.h"
#include "reports/terminal.h"

namespace conform {
namespace {

constexpr double kGoalPercent = 95;

// The prediction is right if both raise, or if both return the same tensors with the same aliasing.
bool predicts(const Observation& predicted, const Observation& actual) {
  if (!predicted.returned() || !actual.returned()) return predicted.end == actual.end;
  // The reference's rounding bounds apply to the correct values, not to these. So floats may differ by either
  // framework's default tolerance.
  for (const Observed tensor : predicted.tensors()) {
    const Array& expected = predicted.at(tensor);
    const Array& seen = actual.at(tensor);
    const auto differs = [&](Dialect dialect) {
      return first_mismatch(expected, seen, default_tolerance(expected.dtype, dialect)).has_value();
    };
    if (expected.dtype != seen.dtype || expected.shape != seen.shape) return false;
    if (differs(Dialect::Paddle) && differs(Dialect::Torch)) return false;
  }
  return predicted.aliases == actual.aliases;
}

// A Paddle target whose eager result is replaced by the simulation's prediction. A misprediction then looks
// like a divergence, which the reducer can shrink.
class AgainstSimulation final : public Target {
 public:
  AgainstSimulation(Target& paddle, Target& simulation) : paddle_(paddle), simulation_(simulation) {}
  const TargetInfo& info() const override { return paddle_.info(); }
  Execution execute(const Case& program, const Reference& reference, const RunOptions& options) override {
    Execution execution = paddle_.run(program, reference, options);
    execution.eager = simulation_.run(program, reference, {}).compiled;
    return execution;
  }

 private:
  Target& paddle_;
  Target& simulation_;
};

void report_miss(Case program, AgainstSimulation& target, bool reduces, const std::filesystem::path& path) {
  Judgement miss = judge(program, target);
  if (reduces && miss.verdict == Verdict::Diverge) {
    Reduction reduction = reduce({program, miss, differences_of(miss)[0]}, target);
    program = std::move(reduction.program);
    miss = std::move(reduction.judgement);
  }
  write_file(path, print_case(program));
  if (!reduces) return;
  fmt::print("{}\n{}the simulation:\n{}to_static:\n{}\n", path.string(), describe(program),
             describe(program, miss.execution.eager), describe(program, miss.execution.compiled));
  std::fflush(stdout);
}

int run(const Arguments& arguments) {
  const std::uint64_t wanted = whole_number(arguments[1]);
  if (wanted == 0) throw std::invalid_argument("PROGRAMS must be at least 1");
  const std::filesystem::path out = arguments[2];
  const std::uint64_t seed = arguments.size() > 3 ? whole_number(arguments[3]) : 1;

  const std::uint64_t most_reduced = arguments.size() > 4 ? whole_number(arguments[4]) : 200;

  const auto paddle = start_target({.name = "paddle", .python = arguments[0]});
  const auto simulation =
      make_builtin({.dialect = Dialect::Paddle, .faults = {"drop-inplace", "stale-view", "accept-illegal"}});
  AgainstSimulation against_simulation(*paddle, *simulation);
  Generator generator({.dialect = Dialect::Paddle});
  std::uint64_t index = 0;
  std::uint64_t compared = 0;
  std::uint64_t agreeing = 0;
  std::uint64_t misses = 0;
  std::uint64_t unconfirmed = 0;
  std::uint64_t dynamic = 0;
  std::uint64_t dynamic_misses = 0;
  for (; compared < wanted; ++index) {
    Choices choices(seed, index);
    const auto [program, reference] = generator.generate(choices);
    const Judgement real = judge(program, reference, *paddle);
    if (real.verdict == Verdict::Error)
      throw std::runtime_error(fmt::format("program {}: {}", index, real.rule));
    if (real.verdict != Verdict::Agree && real.verdict != Verdict::Diverge) continue;
    if (real.execution.compiled.end == Observation::End::NotRun) continue;  // Eager mode died first.
    ++compared;
    dynamic += program.dynamic ? 1 : 0;
    agreeing += real.verdict == Verdict::Agree ? 1 : 0;
    const Observation predicted = simulation->run(program, reference, {}).compiled;
    if (predicts(predicted, real.execution.compiled)) continue;
    // Paddle's result can depend on earlier programs, so confirm each miss in a fresh worker.
    if (predicts(predicted, paddle->run(program, reference, {.fresh = true}).compiled)) {
      ++unconfirmed;
      continue;
    }
    dynamic_misses += program.dynamic ? 1 : 0;
    report_miss(program, against_simulation, ++misses <= most_reduced,
                out / fmt::format("{}-{}.json", seed, index));
  }
  const auto percent = [&](std::uint64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(compared);
  };
  fmt::print("{}, seed {}: {} programs generated, {} of them refused, unsupported or fatal to eager mode\n",
             paddle->info().version, seed, index, index - compared);
  fmt::print("the simulation predicts to_static on {} of {} ({:.1f}%); eager mode does on {} ({:.1f}%)\n",
             compared - misses, compared, percent(compared - misses), agreeing, percent(agreeing));
  fmt::print("{} of the misses are among the {} programs with dynamic shapes\n", dynamic_misses, dynamic);
  fmt::print("{} more were misses only until they ran in a fresh worker\n", unconfirmed);
  return percent(compared - misses) >= kGoalPercent ? 0 : 1;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 3, "PYTHON PROGRAMS FOLDER_FOR_MISSES [SEED [MISSES_TO_REDUCE]]",
                                 conform::run);
}
