// With no fault planted, every generated program must agree and every graph must verify.

#include <chrono>

#include "benchmarks/arguments.h"
#include "engine/compiler/graph_verifier.h"
#include "engine/program/case_file.h"
#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "oracle/reducer/reducer.h"

namespace conform {
namespace {

constexpr int kMostShown = 5;

// Returns how many programs failed, and prints the first few as case files.
int soak(Dialect dialect, std::uint64_t programs, std::uint64_t seed) {
  const auto start = std::chrono::steady_clock::now();
  Generator generator({.dialect = dialect});
  const auto target = make_builtin({.dialect = dialect, .inspect = require_valid});
  int failures = 0;
  for (std::uint64_t index = 0; index < programs; ++index) {
    Choices choices(seed, index);
    auto [program, reference] = generator.generate(choices);
    std::string problem;
    try {
      const Judgement judgement = judge(program, std::move(reference), *target);
      if (judgement.verdict == Verdict::Agree) continue;
      problem = fmt::format("{} {}{}", to_string(judgement.verdict), judgement.rule,
                            judgement.execution.compiled.error);
      if (judgement.verdict == Verdict::Diverge && failures < kMostShown)
        program = reduce({program, judgement, differences_of(judgement)[0]}, *target).program;
    } catch (const std::logic_error& breach) {
      problem = breach.what();
    }
    if (++failures <= kMostShown) fmt::print("program {}: {}\n{}\n", index, problem, print_case(program));
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{}: {} of {} programs failed, seed {}, {:.0f} s\n", to_string(dialect), failures, programs,
             seed, took.count());
  return failures;
}

int run(const Arguments& arguments) {
  const std::uint64_t programs = (whole_number(arguments[0]) + 1) / 2;  // In each dialect.
  const std::uint64_t seed = arguments.size() > 1 ? whole_number(arguments[1]) : 1;
  int failures = 0;
  for (const Dialect dialect : {Dialect::Torch, Dialect::Paddle}) failures += soak(dialect, programs, seed);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 1, "PROGRAMS [SEED]", conform::run);
}
