// For each planted fault alone: how many programs and CPU seconds the seeded generator needs to find it, and
// how many statements the finding reduces to. Exits 1 if a search runs out of time or a finding stays large.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <optional>

#include "benchmarks/arguments.h"
#include "engine/targets/builtin.h"
#include "fuzz/generator/generator.h"
#include "oracle/reducer/reducer.h"

namespace conform {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kMostStatements = 6;

// CPU time is not affected by other load on the machine.
Seconds cpu_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

struct Find {
  std::uint64_t programs;
  double seconds;
  std::size_t statements;  // In the reduced function, not counting its `return`.
};

std::optional<Find> search(Target& target, std::uint64_t seed, Seconds limit) {
  Generator generator({.dialect = target.info().dialect});
  const Seconds start = cpu_time();
  for (std::uint64_t index = 0;; ++index) {
    Choices choices(seed, index);
    auto [program, reference] = generator.generate(choices);
    const Judgement judgement = judge(program, std::move(reference), target);
    const Seconds elapsed = cpu_time() - start;
    if (elapsed > limit) return std::nullopt;
    if (judgement.verdict == Verdict::Diverge) {
      return Find{index + 1, elapsed.count(),
                  reduce({program, judgement, differences_of(judgement)[0]}, target).program.body.size()};
    }
  }
}

// Prints the fault's row, and says whether it met the goal.
bool measure(const std::string& fault, Dialect dialect, std::uint64_t seeds, Seconds limit) {
  const auto target = make_builtin({.dialect = dialect, .faults = {fault}});
  std::vector<Find> finds;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    if (const auto find = search(*target, seed, limit)) finds.push_back(*find);
  }
  fmt::print("| {} | {}/{} |", fault, finds.size(), seeds);
  if (finds.empty()) {
    fmt::print(" | | | | |\n");
    return false;
  }
  const auto ranked = [&](auto field, std::size_t rank) {
    std::ranges::sort(finds, {}, field);
    return finds[rank].*field;
  };
  const std::size_t median = finds.size() / 2;
  const std::size_t worst = finds.size() - 1;
  fmt::print(" {} | {} | {:.3f} | {:.3f} | {} to {} |\n", ranked(&Find::programs, median),
             ranked(&Find::programs, worst), ranked(&Find::seconds, median), ranked(&Find::seconds, worst),
             ranked(&Find::statements, 0), ranked(&Find::statements, worst));
  std::fflush(stdout);
  return finds.size() == seeds && ranked(&Find::statements, worst) <= kMostStatements;
}

int run(const Arguments& arguments) {
  const std::uint64_t seeds = whole_number(arguments[0]);
  const Seconds limit(whole_number(arguments[1]));
  const std::optional<Dialect> dialect = parse_dialect(arguments[2]);
  if (!dialect) throw std::invalid_argument(fmt::format("unknown dialect '{}'", arguments[2]));
  Arguments faults(arguments.begin() + 3, arguments.end());
  if (faults.empty()) {
    for (const FaultEntry& entry : fault_table()) faults.emplace_back(entry.name);
  }
  fmt::print(
      "| planted fault | found | programs, median | worst | seconds, median | worst | reduced statements |\n"
      "| --- | --- | --- | --- | --- | --- | --- |\n");
  bool met = true;
  for (const std::string& fault : faults) met &= measure(fault, *dialect, seeds, limit);
  return met ? 0 : 1;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 3, "SEEDS SECONDS torch|paddle [FAULT...]", conform::run);
}
