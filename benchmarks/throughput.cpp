// Measures programs per second on one core, for programs of 8 statements.

#include <benchmark/benchmark.h>

#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "oracle/verdict/verdict.h"

namespace conform {
namespace {

template <class Use>
void for_each_program(benchmark::State& state, Dialect dialect, Use use) {
  Generator generator({.dialect = dialect, .statements = 8});
  std::uint64_t index = 0;
  for ([[maybe_unused]] auto iteration : state) {
    Choices choices(1, index++);
    use(generator.generate(choices));
  }
  state.SetItemsProcessed(state.iterations());
}

// The generator evaluates each program while building it, so this includes the reference run.
void generate_and_evaluate(benchmark::State& state, Dialect dialect) {
  for_each_program(state, dialect, [](Generated generated) { benchmark::DoNotOptimize(generated); });
}

void full_differential(benchmark::State& state, Dialect dialect) {
  const auto target = make_builtin({.dialect = dialect});
  for_each_program(state, dialect, [&](Generated generated) {
    const Judgement judgement = judge(generated.program, std::move(generated.reference), *target);
    if (judgement.verdict != Verdict::Agree) state.SkipWithError("a program diverges with no fault planted");
  });
}

BENCHMARK_CAPTURE(generate_and_evaluate, torch, Dialect::Torch)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(generate_and_evaluate, paddle, Dialect::Paddle)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(full_differential, torch, Dialect::Torch)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(full_differential, paddle, Dialect::Paddle)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace conform
