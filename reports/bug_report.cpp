#include "reports/bug_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "engine/eager/analysis.h"
#include "engine/ops/op.h"
#include "engine/support/messages.h"
#include "oracle/findings/finding.h"
#include "oracle/findings/title.h"
#include "reports/issue_form.h"
#include "reports/markdown.h"
#include "reports/repro.h"
#include "reports/repro_checks.h"
#include "reports/repro_device.h"
#include "reports/terminal.h"

namespace conform {
namespace {

std::string_view symptom(const Judgement& judgement) {
  const bool eager = judgement.side == Side::Eager;
  if (judgement.kinds.empty()) return "shows no divergence";
  switch (judgement.kinds.front()) {
    case Kind::Crash:
      return "crashes";
    case Kind::Timeout:
      return "hangs";
    case Kind::Gradient:
      return "differs from eager mode in gradients";
    case Kind::Legality:
      if (judgement.is_stale) return "runs backward on changed data, where eager mode raises";
      return eager ? "accepts a program that raises in eager mode"
                   : "raises on a program that runs in eager mode";
    case Kind::Shape:
      return "returns a different shape than eager mode";
    case Kind::DType:
      return "returns a different dtype than eager mode";
    case Kind::Value:
      return "silently returns different values than eager mode";
    case Kind::Mutation:
      return "leaves different values in an input than eager mode";
    case Kind::Alias:
      return "returns tensors that share memory differently than in eager mode";
    case Kind::Stride:
      return "returns different strides than eager mode";
  }
  return {};
}

std::string details_paragraph(const Case& program) {
  const std::string details = details_note(program);
  return details.empty() ? "" : markdown_text(details) + "\n\n";
}

std::string both_results(const Case& program, const Judgement& judgement) {
  return "Expected, as in eager mode:\n\n" + fenced("text", describe(program, judgement.execution.eager)) +
         "Compiled:\n\n" + fenced("text", describe(program, judgement.execution.compiled));
}

// If the difference is in floating-point values, explains why it is not rounding noise.
std::string why_not_rounding(const Case& program, Dialect dialect, const Judgement& judgement,
                             const ReproChecks& checks) {
  const Observation& native = judgement.reference.observation;
  if (!native.returned()) return {};
  bool floats = false;
  bool rounded = false;
  for (const Difference& difference : judgement.differences) {
    if (difference.kind != Kind::Value && difference.kind != Kind::Mutation) continue;
    if (!difference.tensor || !native.has(*difference.tensor)) continue;
    const Array& array = native.at(*difference.tensor);
    floats |= !is_integral(array.dtype);
    rounded |= array.reliability != Reliability::Exact;
  }
  if (!floats) return {};
  const Reference wide = evaluate(program, dialect, {.rounding = {.mode = Rounding::Mode::Wide}});
  const std::string reason =
      rounded ? fmt::format(
                    "The difference is beyond {}, and the compiled result is further from the float64 "
                    "reference than the eager result is.",
                    checks.default_tolerances ? "the default tolerances" : "the script's tolerances")
              : "This is not a rounding error: the program's arithmetic is exact in any order of evaluation.";
  return fmt::format("{} The reference, computed in float64:\n\n{}", reason,
                     fenced("text", describe(program, wide.observation)));
}

// Whether the program uses indices that `argmax`, `sort` or the like compute from floats. The smallest
// rounding error can change such an index, so no tolerance applies.
bool uses_indices_of_floats(const Case& original) {
  const Case program = single_assignment(original);
  std::vector<NameId> used = program.returns;
  for (const Statement& statement : program.body)
    std::ranges::copy(operands_of(statement), std::back_inserter(used));
  const Reference traced = evaluate(program, Dialect::Torch, {.trace = true});
  return std::ranges::any_of(traced.trace.steps, [&](const Step& step) {
    if (step.phase != Step::Phase::Call) return false;
    const Statement& statement = program.body[step.statement];
    const auto is_floats = [](const Access& read) { return !is_integral(read.info.layout.dtype); };
    const auto is_used_index = [&](const Product& product) {
      return product.value.dtype == DType::Int64 &&
             (product.kind != Effect::Kind::Fresh || std::ranges::count(used, product.name) > 0);
    };
    return (statement.op->family == Family::Reductions || statement.op->family == Family::Sorting) &&
           std::ranges::any_of(step.reads, is_floats) && std::ranges::any_of(step.products, is_used_index);
  });
}

// PyTorch's issue form allows the label `topic: fuzzer` only on a report that follows its four rules for
// fuzzers.
std::string fuzzer_label(const Case& program, const Judgement& judgement, const ReproChecks& checks) {
  std::vector<std::string> broken;
  if (!checks.default_tolerances) broken.emplace_back("its tolerances are not the defaults");
  if (checks.compares_values && uses_indices_of_floats(program))
    broken.emplace_back("it compares indices of a maximum, a minimum or a sort");
  if (program.settings.random != Randomness::None) broken.emplace_back("it draws random numbers");
  if (checks.compares_values && !judgement.reference.observation.returned())
    broken.emplace_back("it has no float64 reference");
  if (std::ranges::any_of(judgement.differences, [](const Difference& found) {
        return found.tensor && found.tensor->is_gradient();
      }))
    broken.emplace_back("its gradients have no float64 reference");
  if (broken.empty())
    return "The program uses no random numbers. The report follows the issue form's rules for fuzzers. "
           "Label: `topic: fuzzer`.";
  return fmt::format(
      "The report doesn't meet the issue form's rules for fuzzers, so it asks for no label: {}.",
      join(broken, "; "));
}

std::string stage_table(const std::vector<StageResult>& stages, const FrameworkTarget& framework) {
  if (stages.empty()) return {};
  std::string text = fmt::format("| {} | compared with eager mode |\n| --- | --- |\n",
                                 framework.own.backend.empty() ? "stage" : "backend");
  for (const StageResult& result : stages) {
    const Judgement& judgement = result.judgement;
    const std::string_view outcome =
        judgement.verdict == Verdict::Diverge     ? symptom(judgement)
        : judgement.verdict == Verdict::Agree     ? "agrees"
        : judgement.verdict == Verdict::Inherited ? "diverges only in the same way as the baseline target"
        : judgement.verdict == Verdict::Refused   ? "refuses to compile the program"
                                                  : "could not be compared";
    text += fmt::format("| `{}` | {} |\n", result.stage, outcome);
  }
  return text + "\n";
}

std::string error_logs(const Judgement& judgement) {
  const Execution& execution = judgement.execution;
  if (judgement.side == Side::Neither) return {};
  if (judgement.side == Side::Eager) return fenced("text", "eager: " + execution.eager.error);
  return fenced("text", execution.traceback.empty() ? "compiled: " + execution.compiled.error
                                                    : printable(execution.traceback));
}

std::string builtin_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                           const std::string& analysis) {
  const std::string faults = target.faults.empty() ? "" : "`" + join(target.faults, "`, `") + "`";
  return fmt::format("# The built-in compiler: {}\n\n",
                     markdown_text(title_of(program, judgement, target.dialect))) +
         details_paragraph(program) +
         (faults.empty() ? "No planted fault is on, so this is a bug in conform-diff itself.\n\n"
                         : fmt::format("Planted faults that are on: {}.\n\n", faults)) +
         fenced("python", describe(program)) + both_results(program, judgement) + analysis +
         "To replay it:\n\n" + fenced("sh", "conform-diff case.json");
}

std::string target_notes(const TargetInfo& target) {
  std::string text;
  if (target.custom)
    text += "To replay it:\n\n" + fenced("sh", "conform-diff case.json " + printable(target.custom->flags));
  if (!target.baseline.empty())
    text +=
        fmt::format("The baseline target, {}, gets this program right.\n\n", markdown_text(target.baseline));
  return text;
}

// The report shows the script for a GPU, which is far shorter than the one that includes the interpreter.
std::string script_section(const Case& program, TargetInfo target, const FrameworkTarget& framework,
                           const Judgement& judgement) {
  std::string place =
      target.device == "cpu" ? "" : fmt::format("It was seen on the device `{}`. ", target.device);
  if (interprets_kernels(framework, target.device)) {
    place =
        "It was seen without a GPU: Inductor generated Triton kernels as for an H100, and Triton's "
        "interpreter "
        "ran them on CPU tensors, in small blocks. Any compile error is from Triton's compiler for sm_90. "
        "The file `repro.py` does the same if there is no GPU. ";
    target.device = "cuda";
  }
  return place + "This script exits 1 while the bug is there.\n\n" +
         fenced("python", repro_script(program, target, judgement));
}

// Without a diagnosis, the table of stages tells where the bug starts.
std::string first_stage_with_bug(const std::vector<StageResult>& stages, const FrameworkTarget& framework,
                                 const Judgement& judgement) {
  auto first = std::ranges::find(stages, framework.own.name, &StageResult::stage);
  if (first == stages.end()) return {};
  const auto shows = [&](const Judgement& earlier) {
    return earlier.verdict == Verdict::Diverge && earlier.kinds == judgement.kinds;
  };
  while (first != stages.begin() && shows(std::prev(first)->judgement)) --first;
  return first->stage;
}

IssueParts issue_parts(const Case& program, const TargetInfo& target, const FrameworkTarget& framework,
                       const Judgement& judgement, const std::string& analysis) {
  const ReproChecks checks =
      repro_checks(program, python_source(program, {framework.dialect}), framework, judgement);
  return {.compiler = framework.compiler,
          .title = title_of(program, judgement, target.dialect),
          .summary = fmt::format("With this program, {} {}:\n\n{}", markdown_text(framework.compiler),
                                 symptom(judgement), fenced("python", describe(program))),
          .script = details_paragraph(program) + script_section(program, target, framework, judgement),
          .results = both_results(program, judgement) +
                     why_not_rounding(program, framework.dialect, judgement, checks),
          .error = error_logs(judgement),
          .analysis = target_notes(target) + analysis + "This report comes from a fuzzer, conform-diff.\n\n",
          .fuzzer_label = fuzzer_label(program, judgement, checks)};
}

}  // namespace

std::string bug_report(const Case& program, const TargetInfo& target, const Judgement& judgement,
                       const std::vector<StageResult>& stages, const std::string& analysis,
                       const std::string& blamed_stage) {
  std::string text;
  if (const FrameworkTarget* framework = framework_of(target)) {
    text = fill_issue_form(
        issue_parts(program, target, *framework, judgement, stage_table(stages, *framework) + analysis),
        target, *framework,
        blamed_stage.empty() ? first_stage_with_bug(stages, *framework, judgement) : blamed_stage);
  } else {
    text = builtin_report(program, target, judgement, analysis);
  }
  text.pop_back();  // The blank line after the last block.
  return text;
}

}  // namespace conform
