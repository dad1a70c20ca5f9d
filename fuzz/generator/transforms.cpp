// Turns the statements that compute one tensor into a function, and calls that under vmap, grad or jvp.

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/parser.h"
#include "engine/support/messages.h"
#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

std::vector<Transform> draw_transforms(Rewriter& rewriter) {
  using enum Transform;
  // Paddle has only the first two.
  const std::vector<std::vector<Transform>> all = {{Grad}, {Grad, Grad}, {Vmap},      {Vmap},
                                                   {Jvp},  {Vmap, Grad}, {Jvp, Grad}, {Vmap, Jvp}};
  return all[rewriter.choices.below(rewriter.dialect == Dialect::Torch ? static_cast<int>(all.size()) : 2)];
}

}  // namespace

bool add_transform(Rewriter& rewriter) {
  Case& program = rewriter.program;
  const Analysis& analysis = rewriter.analyze();
  // The function becomes a custom op, and one custom op can't call another.
  if (!std::ranges::all_of(program.body, is_top_level_tensor_op) || !custom_ops_of(program).empty())
    return false;
  // The later a line is, the more statements lead to it.
  const int last =
      std::max(rewriter.choices.below(rewriter.lines()), rewriter.choices.below(rewriter.lines()));
  const std::optional<Rewriter::Tensor> result = rewriter.pick_float(rewriter.results_of(last));
  if (!result) return false;

  const std::vector<bool> needed = analysis.slice({result->id});
  CustomOpText text{.transforms = draw_transforms(rewriter)};
  std::vector<NameId> used;
  std::vector<NameId> written;
  for (int line = 0; line < rewriter.lines(); ++line) {
    if (!needed[first_statement(program, Step::Phase::Call) + line]) continue;
    text.program.push_back(rewriter.text_of(line, line + 1, 0).at(0));
    std::ranges::copy(operands_of(program.body[line]), std::back_inserter(used));
    std::ranges::copy(rewriter.action(line).changes, std::back_inserter(written));
  }
  std::vector<Rewriter::Tensor> arguments = rewriter.tensors_before(0);
  std::erase_if(arguments,
                [&](const Rewriter::Tensor& argument) { return std::ranges::count(used, argument.id) == 0; });
  const std::optional<Rewriter::Tensor> primal = rewriter.pick_float(arguments);
  if (!primal) return false;
  text.args = {primal->name};
  for (const Rewriter::Tensor& argument : arguments) {
    if (argument.id != primal->id) text.args.push_back(argument.name);
    if (std::ranges::any_of(written, [&](NameId name) { return analysis.share_memory(name, argument.id); }))
      text.program.insert(text.program.begin(), fmt::format("{0} = {0}.clone()", argument.name));
  }
  // Without weights, the gradient of a sum would hide a permutation. A second derivative needs a curve.
  const auto has = [&](Transform transform) { return std::ranges::count(text.transforms, transform); };
  const bool squares = has(Transform::Grad) + has(Transform::Jvp) > 1 ||
                       rewriter.choices.percent(odds::transforms::kSquaredResult);
  text.args.push_back(rewriter.add_weight(result->value.dtype, result->value.shape));
  text.program.push_back(
      fmt::format("return {} * {}{}", result->name, text.args.back(), squares ? " * " + result->name : ""));
  if (has(Transform::Jvp) > 0)
    text.args.push_back(rewriter.add_weight(primal->value.dtype, primal->value.shape));

  std::vector<std::string> operands = text.args;
  if (has(Transform::Vmap) > 0) {
    Dims shape = primal->value.shape;
    shape.insert(0, rewriter.choices.between(1, 3));
    operands[0] = rewriter.add_weight(primal->value.dtype, shape);
  }
  const std::shared_ptr<const CustomOp> op = named_by_definition(*parse_custom_op("draft", text));
  rewriter.custom_ops[op->name] = op;
  const std::string name = rewriter.new_name('t');
  rewriter.replace(0, rewriter.lines(), {fmt::format("{} = ops.{}({})", name, op->name, join(operands))});
  program.returns.clear();
  rewriter.add_result(name);
  return true;
}

}  // namespace conform
