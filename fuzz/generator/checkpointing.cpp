// Makes a program that has gradients recompute some of its activations in backward.

#include <fmt/core.h>

#include <array>

#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

constexpr auto kActivations = std::to_array<std::string_view>(
    {"{0} = {0} * {0}", "{0} = {0}.tanh()", "{0} = {0}.relu()", "{0} = {0}.sin()"});
constexpr std::array kBudgets = {0.0, 0.0, 0.25, 0.5, 0.75};

}  // namespace

bool add_checkpointing(Rewriter& rewriter) {
  using namespace odds::checkpointing;
  Choices& choices = rewriter.choices;
  rewriter.analyze();
  const int line = rewriter.pick_place();
  const std::optional<Rewriter::Tensor> operand = rewriter.pick_float(rewriter.tensors_before(line));
  if (operand && choices.percent(kActivation)) {
    rewriter.insert(line, {fmt::format(fmt::runtime(choices.pick(kActivations)), operand->name)});
    rewriter.add_result(operand->name);
  }
  if (rewriter.dialect == Dialect::Torch && choices.percent(kMemoryBudget)) {
    rewriter.program.settings.memory_budget = choices.pick(kBudgets);
    if (!choices.percent(kRegionBesideBudget)) return true;
  }
  const Extent region = rewriter.wrap({.kind = Clause::Kind::Checkpoint}, {.end = rewriter.lines()}, line);
  if (choices.percent(kNestedRegion)) rewriter.wrap({.kind = Clause::Kind::Checkpoint}, region);
  return true;
}

}  // namespace conform
