// How often `builtin` with the three Paddle faults predicts what Paddle's to_static does. Each program that
// it gets wrong is saved as a case: a flaw in the model, or a Paddle bug that the model doesn't know.

#include <filesystem>
#include <fstream>

#include "benchmarks/arguments.h"
#include "engine/program/case_file.h"
#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "oracle/comparison.h"

namespace conform {
namespace {

// Both raise, or both return and the oracle can't tell the two apart.
bool predicts(const Observation& model, const Judgement& real) {
  const Observation& actual = real.execution.compiled;
  if (!model.returned() || !actual.returned()) return model.end == actual.end;
  // The reference's account of rounding is about other values, so floats get the default tolerance.
  for (int tensor = 0; tensor < tensor_count(model); ++tensor) {
    const Array& expected = tensor_of(model, tensor);
    const Array& seen = tensor_of(actual, tensor);
    if (expected.dtype != seen.dtype || expected.shape != seen.shape ||
        first_mismatch(expected, seen, default_tolerance(expected.dtype, Dialect::Paddle))) {
      return false;
    }
  }
  return model.aliases == actual.aliases;
}

int run(const Arguments& arguments) {
  const std::uint64_t wanted = whole_number(arguments[1]);
  const std::filesystem::path out = arguments[2];
  const std::uint64_t seed = arguments.size() > 3 ? whole_number(arguments[3]) : 1;
  std::filesystem::create_directories(out);

  const auto paddle = start_target({.name = "paddle", .python = arguments[0]});
  const auto model =
      make_builtin({.dialect = Dialect::Paddle, .faults = {"drop-inplace", "stale-view", "accept-illegal"}});
  Generator generator({.dialect = Dialect::Paddle});
  std::uint64_t index = 0;
  std::uint64_t compared = 0;
  std::uint64_t agreeing = 0;
  std::uint64_t predicted = 0;
  for (; compared < wanted; ++index) {
    Choices choices(seed, index);
    const auto [program, reference] = generator.generate(choices);
    const Judgement real = judge(program, reference, *paddle);
    if (real.verdict == Verdict::Error)
      throw std::runtime_error(fmt::format("program {}: {}", index, real.rule));
    if (real.verdict != Verdict::Agree && real.verdict != Verdict::Diverge) continue;
    ++compared;
    agreeing += real.verdict == Verdict::Agree ? 1 : 0;
    if (predicts(model->run(program, reference, {}).compiled, real)) {
      ++predicted;
    } else {
      std::ofstream file(out / fmt::format("miss-{}-{}.json", seed, index));
      file.exceptions(std::ios::failbit | std::ios::badbit);
      file << print_case(program) << std::flush;
    }
  }
  const auto percent = [&](std::uint64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(compared);
  };
  fmt::print("{}: {} programs generated, {} of them refused or unsupported\n", paddle->info().version, index,
             index - compared);
  fmt::print("the model predicts static on {} of {} ({:.1f}%); eager mode does on {} ({:.1f}%)\n", predicted,
             compared, percent(predicted), agreeing, percent(agreeing));
  fmt::print("the misses are in {}\n", out.string());
  return 0;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 3, "PYTHON PROGRAMS FOLDER_FOR_MISSES [SEED]", conform::run);
}
