#include "reports/cause_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/compiler/faults.h"
#include "engine/program/constructs.h"
#include "engine/support/messages.h"
#include "reports/markdown.h"

namespace conform {
namespace {

std::string code_list(const Words& words, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(words.size());
  for (const std::string& word : words) parts.push_back(code_span(excerpt(word)));
  return join(parts, separator);
}

// The stages of torch.compile are named after the backends that stop there. A reader would take the stage
// "eager" for eager mode, so reports name the component.
std::string stage_text(const std::string& stage) {
  if (stage == "eager") return "Dynamo (backend eager)";
  if (stage == "aot_eager") return "AOTAutograd (backend aot_eager)";
  return stage == "inductor" ? "Inductor" : stage;
}

// A step's traits in words. Those that need no explanation, such as dtypes, stay as they are.
std::string traits_text(const Words& traits) {
  const std::map<std::string, std::string> texts = {
      {step_trait::kZeroDim, "on a 0-d tensor"},
      {step_trait::kAfterCall, "after the compiled function has returned"},
      {step_trait::kByNumber, "with a Python number as an operand"},
      {step_trait::kByTensor, "indexed by a tensor"},
      {step_trait::kEmpty, "on an empty tensor"},
      {step_trait::kForeach, "as a foreach op"},
      {step_trait::kIllegal, "which eager mode rejects"},
      {step_trait::kKeywords, "with keyword arguments"},
      {step_trait::kNoOp, "leaving the values unchanged"},
      {step_trait::kOut, "with out="},
      {step_trait::kReturned, "whose result is returned"},
      {step_trait::kRetypes, "changing the dtype"},
      {step_trait::kThroughView, "through a view"},
      {step_trait::kUnused, "whose result is unused"}};
  std::vector<std::string> parts;
  parts.reserve(traits.size());
  for (const std::string& trait : traits) {
    const std::string_view place = place_in_block(trait);
    parts.push_back(texts.contains(trait) ? texts.at(trait) : place.empty() ? trait : std::string(place));
  }
  return join(parts);
}

bool comes_from_outside(const Pattern& pattern, int memory) {
  return std::ranges::none_of(pattern.steps, [&](const Pattern::Step& step) {
    return step.memory == memory && step.role == step_role::kPure;
  });
}

// Names a block of memory by where it comes from: "argument A", "the result of step 1".
std::string memory_name(const Pattern& pattern, int memory) {
  for (std::size_t i = 0; i < pattern.steps.size(); ++i) {
    if (pattern.steps[i].role == step_role::kPure && pattern.steps[i].memory == memory)
      return fmt::format("the result of step {}", i + 1);
  }
  const Words& traits = pattern.memories[memory];
  int others = 0;
  for (int other = 0; other < memory; ++other) others += comes_from_outside(pattern, other) ? 1 : 0;
  const char letter = static_cast<char>('A' + others % 26);
  if (traits.contains(memory_trait::kAliased))
    return fmt::format("the memory {} that several arguments share", letter);
  for (const State state : {State::List, State::Dict, State::Buffer, State::Parameter, State::Captured}) {
    if (traits.contains(std::string(to_string(state))))
      return fmt::format("state {} ({})", letter, to_string(state));
  }
  return fmt::format("{} {}{}", traits.contains(memory_trait::kInput) ? "argument" : "tensor", letter,
                     traits.contains(memory_trait::kSliced) ? " (a view)" : "");
}

std::string step_text(const Pattern& pattern, const Pattern::Step& step) {
  const std::map<std::string, std::string> any_op = {{step_role::kPure, "any computation"},
                                                     {step_role::kView, "any view"},
                                                     {step_role::kWrite, "any write"},
                                                     {step_role::kMetadata, "any change of layout in place"},
                                                     {step_role::kRetype, "any change of dtype in place"}};
  std::string text =
      step.ops.empty() && any_op.contains(step.role) ? any_op.at(step.role) : join(step.ops, " or ");
  if (step.memory >= 0 && step.role != step_role::kPure) {
    const char* link = step.role == step_role::kView ? " of " : step.ops.empty() ? " to " : ", in place, on ";
    text += link + memory_name(pattern, step.memory);
  }
  std::vector<std::string> reads;
  reads.reserve(step.reads.size());
  for (const int read : step.reads) {
    const bool is_own_result =
        read == step.memory && !comes_from_outside(pattern, read) && step.role == step_role::kPure;
    reads.push_back(is_own_result ? "its own previous result" : memory_name(pattern, read));
  }
  if (!reads.empty()) text += (step.role == step_role::kPure ? " of " : ", from ") + join(reads, " and ");
  return step.traits.empty() ? text : fmt::format("{} ({})", text, traits_text(step.traits));
}

}  // namespace

std::string blame_text(const Cause& cause) {
  if (cause.passes.empty() && !cause.signatures.empty() && !cause.signatures[0].op.empty() &&
      cause.signatures[0].stage != kErrorStage)
    return fmt::format("{}, at {} in {}",
                       stage_text(cause.stage.empty() ? cause.signatures[0].stage : cause.stage),
                       cause.signatures[0].op, cause.signatures[0].pass);
  if (cause.passes.empty()) return stage_text(cause.stage);
  return fmt::format("the pass{} {}{}{}", cause.passes.size() > 1 ? "es" : "", join(cause.passes, " and "),
                     cause.stage.empty() ? "" : " of ", stage_text(cause.stage));
}

std::vector<std::string> essentials_of(const Pattern& pattern) {
  std::vector<std::string> lines;
  lines.reserve(pattern.steps.size() + pattern.conditions.size());
  for (const Pattern::Step& step : pattern.steps) lines.push_back(step_text(pattern, step));
  std::map<std::string, std::string> texts = {
      {case_condition::kDynamic, "dynamic shapes"},
      {case_condition::kThreads, "several threads"},
      {case_condition::kWarmup, "an earlier call of the function"},
      {case_condition::kConjugated, "an argument that is conjugated lazily"},
      {case_condition::kNegated, "an argument that is negated lazily"},
      {case_condition::kRace, "several tries: the bug is a race, and shows only in some runs"}};
  for (const ConstructRecord& record : construct_table()) {
    for (const Condition& condition : record.conditions) texts.emplace(condition.word, condition.need);
  }
  for (const std::string& condition : pattern.conditions)
    lines.push_back(texts.contains(condition) ? texts.at(condition) : "the option " + condition);
  return lines;
}

std::string cause_report(const Cause& cause, std::int64_t hits) {
  std::string text =
      "What conform-diff found by varying the program and the compiler's settings:\n\n- The bug needs:\n";
  int number = 0;
  for (const std::string& line : essentials_of(cause.patterns.at(0)))
    text += fmt::format("  {}. {}\n", ++number, markdown_text(line));
  if (cause.patterns.size() > 1)
    text += fmt::format("- The same bug was also reached by {}.\n",
                        counted(cause.patterns.size() - 1, "other minimal program"));
  if (!cause.seen_with.empty())
    text += fmt::format("- Ops in the programs that triggered it: {}.\n", code_list(cause.seen_with, ", "));
  if (!cause.signatures.empty())
    text += fmt::format("- The compiler goes wrong at: {}.\n", code_span(to_string(cause.signatures[0])));
  if (!cause.stage.empty())
    text += fmt::format("- The first stage that has the bug: {}.\n",
                        markdown_text(excerpt(stage_text(cause.stage))));
  if (!cause.passes.empty())
    text += fmt::format("- The bug goes away when {} is switched off.\n", code_list(cause.passes, " or "));
  const auto simulated = std::ranges::find(fault_table(), cause.simulation.fault, &FaultEntry::name);
  if (simulated != fault_table().end()) {
    text += fmt::format(
        "- It may be a bug that has already been reported, since a simulation of that bug gives exactly the "
        "same wrong result: {} ({}).\n",
        simulated->description, simulated->report_url);
  }
  return text + (hits == 0 ? "\n" : fmt::format("- Programs that hit it: {}.\n\n", hits));
}

}  // namespace conform
