// How often `builtin` with the three Paddle faults predicts what Paddle's to_static does. Each program that
// it gets wrong is reduced, shown and saved: a flaw in the model, or a Paddle bug that the model doesn't
// know. Exits 1 under 95%.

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

// Both raise, or both return and no tensor or alias tells the two apart.
bool predicts(const Observation& model, const Observation& actual) {
  if (!model.returned() || !actual.returned()) return model.end == actual.end;
  // The reference's account of rounding is about other values, so floats get either framework's default
  // tolerance.
  for (const Observed tensor : model.tensors()) {
    const Array& expected = model.at(tensor);
    const Array& seen = actual.at(tensor);
    const auto differs = [&](Dialect dialect) {
      return first_mismatch(expected, seen, default_tolerance(expected.dtype, dialect)).has_value();
    };
    if (expected.dtype != seen.dtype || expected.shape != seen.shape) return false;
    if (differs(Dialect::Paddle) && differs(Dialect::Torch)) return false;
  }
  return model.aliases == actual.aliases;
}

// Paddle with the model's prediction in place of its eager run, so that the reducer keeps a miss.
class AgainstModel final : public Target {
 public:
  AgainstModel(Target& paddle, Target& model) : paddle_(paddle), model_(model) {}
  const TargetInfo& info() const override { return paddle_.info(); }
  Execution execute(const Case& program, const Reference& reference, const RunOptions& options) override {
    Execution execution = paddle_.run(program, reference, options);
    execution.eager = model_.run(program, reference, {}).compiled;
    return execution;
  }

 private:
  Target& paddle_;
  Target& model_;
};

void report_miss(Case program, AgainstModel& target, bool reduces, const std::filesystem::path& path) {
  Judgement miss = judge(program, target);
  if (reduces && miss.verdict == Verdict::Diverge) {
    Reduction reduction = reduce({program, miss, differences_of(miss)[0]}, target);
    program = std::move(reduction.program);
    miss = std::move(reduction.judgement);
  }
  write_file(path, print_case(program));
  if (!reduces) return;
  fmt::print("{}\n{}the model:\n{}to_static:\n{}\n", path.string(), describe(program),
             describe(program, miss.execution.eager), describe(program, miss.execution.compiled));
  std::fflush(stdout);
}

int run(const Arguments& arguments) {
  const std::uint64_t wanted = whole_number(arguments[1]);
  if (wanted == 0) throw std::invalid_argument("it takes at least one program");
  const std::filesystem::path out = arguments[2];
  const std::uint64_t seed = arguments.size() > 3 ? whole_number(arguments[3]) : 1;

  const std::uint64_t most_reduced = arguments.size() > 4 ? whole_number(arguments[4]) : 200;

  const auto paddle = start_target({.name = "paddle", .python = arguments[0]});
  const auto model =
      make_builtin({.dialect = Dialect::Paddle, .faults = {"drop-inplace", "stale-view", "accept-illegal"}});
  AgainstModel against_model(*paddle, *model);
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
    const Observation predicted = model->run(program, reference, {}).compiled;
    if (predicts(predicted, real.execution.compiled)) continue;
    // Paddle's result can depend on earlier programs, so a miss is confirmed as a finding is.
    if (predicts(predicted, paddle->run(program, reference, {.fresh = true}).compiled)) {
      ++unconfirmed;
      continue;
    }
    dynamic_misses += program.dynamic ? 1 : 0;
    report_miss(program, against_model, ++misses <= most_reduced,
                out / fmt::format("{}-{}.json", seed, index));
  }
  const auto percent = [&](std::uint64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(compared);
  };
  fmt::print("{}, seed {}: {} programs generated, {} of them refused, unsupported or fatal to eager mode\n",
             paddle->info().version, seed, index, index - compared);
  fmt::print("the model predicts to_static on {} of {} ({:.1f}%); eager mode does on {} ({:.1f}%)\n",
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
