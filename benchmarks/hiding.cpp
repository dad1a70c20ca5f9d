// Measures the bugs that fast paths and packs hide, and the time that they save, for each class of programs
// that can share a pack. A program is hidden if it diverges when compiled alone without fast paths, but not
// in a pack with them. Hidden programs are saved as cases.

#include <chrono>
#include <filesystem>
#include <map>

#include "benchmarks/arguments.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "fuzz/generator/constructs.h"
#include "fuzz/generator/selector.h"
#include "oracle/verdict/joining.h"
#include "oracle/verdict/pack.h"

namespace conform {
namespace {

constexpr int kCandidates = 30;  // As in a campaign.

std::vector<Trial> generate(std::size_t count, Dialect dialect, const Constructs& constructs) {
  Selector selector({.dialect = dialect, .illegal_percent = 0}, {.candidates = kCandidates}, 1);
  std::vector<Trial> trials;
  for (std::int64_t index = 0; trials.size() < count; ++index) {
    std::optional<Generated> generated = selector.next(index, {}, nullptr, constructs);
    Choices choices(2, index);
    if (!constructs.empty()) generated = add_constructs(*generated, constructs, choices);
    if (generated) trials.push_back({std::move(generated->program), std::move(generated->reference)});
  }
  return trials;
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void measure(const std::string& name, const std::vector<Trial>& trials, Target& target,
             const std::filesystem::path& out) {
  const JudgeOptions quick{.run = {.fast_paths = true}};
  PackResult packed;
  const double in_packs = seconds_of(
      [&] { packed = judge_packed(trials, target, {.judge = quick, .size = target.info().pack}); });
  double alone = 0;
  int diverge = 0;
  int raise = 0;
  std::map<bool, int> hidden;  // The key is true if the pack hides it, and false if fast paths alone do.
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    Judgement judgement;
    alone += seconds_of([&] { judgement = judge(trial.program, trial.reference, target); });
    raise += judgement.execution.compiled.returned() ? 0 : 1;
    if (judgement.verdict != Verdict::Diverge) continue;
    ++diverge;
    if (packed.judgements[i].value().verdict == Verdict::Diverge) continue;
    ++hidden[judge(trial.program, trial.reference, target, quick).verdict == Verdict::Diverge];
    const std::string text = print_case(trial.program);
    write_file(out / fmt::format("{:x}.json", std::hash<std::string>{}(text)), text);
  }
  fmt::print("{:8} {:6} {:8} {:10} {:6} {:9} {:9.1f} {:6.1f}  {}\n", trials.size(), raise, diverge,
             hidden[false], hidden[true], packed.compiles, in_packs, alone, name);
}

int run(const Arguments& arguments) {
  const auto target = start_target({.name = arguments[0], .python = arguments[1]});
  const Dialect dialect = target->info().dialect;
  Constructs constructs;
  for (std::size_t i = 4; i < arguments.size(); ++i) constructs.insert(parse_construct(arguments[i]));

  std::map<std::string, std::vector<Trial>> classes;
  for (const Trial& trial : generate(whole_number(arguments[2]), dialect, constructs)) {
    const Analysis analysis(trial.program, dialect);
    classes[can_be_packed(analysis) ? packing_class(analysis) : "alone"].push_back(trial);
  }
  fmt::print("{:24} hidden by         in packs            alone\n", "");
  fmt::print("programs  raise  diverge fast paths  packs  compiles   seconds seconds  class\n");
  for (const auto& [name, trials] : classes) measure(name, trials, *target, arguments[3]);
  return 0;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 4, "TARGET PYTHON PROGRAMS FOLDER_FOR_HIDDEN [CONSTRUCT...]",
                                 conform::run);
}
