// Measures how many of the corpus's wrong results can be located to a pass or an op. Prints a line of JSON
// for each open case, with the signature that it gets on the target.

#include <nlohmann/json.hpp>

#include "benchmarks/arguments.h"
#include "engine/program/case_file.h"
#include "engine/support/files.h"
#include "oracle/findings/corpus.h"
#include "oracle/verdict/status.h"

namespace conform {
namespace {

int run(const Arguments& arguments) {
  const std::unique_ptr<Target> target = start_target({.name = arguments[0], .python = arguments[1]});
  const TargetInfo& info = target->info();
  Words wrong;
  Words located;
  for (const std::filesystem::path& path : list_corpus({arguments.begin() + 2, arguments.end()})) {
    Case program = for_target(read_case(path), info);
    const std::optional<Cause> cause = recorded_cause(path, program, info);
    if (!cause || !record_for(program, info).value_or(Known()).diverges()) continue;
    RunOptions options{.fast_paths = true};
    Judgement judgement = judge(program, *target, {.run = options});
    if (judgement.verdict != Verdict::Diverge) judgement = judge(program, *target, {.run = options = {}});
    if (judgement.verdict != Verdict::Diverge) continue;
    truncate_to_judged_call(program, judgement);
    const Difference difference = differences_of(judgement)[0];
    const BugSignature signature =
        locate(program, judgement, difference, *target, options).value_or(Located()).signature;
    if (is_wrong_result(symptom_of(difference))) {
      wrong.insert(cause->id);
      if (!signature.op.empty() || !cause->passes.empty()) located.insert(cause->id);
    }
    fmt::print("{}\n", dump({{"case", path.string()},
                             {"id", cause->id},
                             {"symptom", to_string(symptom_of(difference))},
                             {"switches", cause->passes},
                             {"stage", signature.stage},
                             {"pass", signature.pass},
                             {"op", signature.op}}));
  }
  fmt::print(stderr, "{} of {} wrong results are located to a pass or an op\n", located.size(), wrong.size());
  return 0;
}

}  // namespace
}  // namespace conform

int main(int argc, char** argv) {
  return conform::benchmark_main(argc, argv, 3, "TARGET PYTHON CORPUS...", conform::run);
}
