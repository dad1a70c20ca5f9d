// Adds gradient hooks to a program that has gradients.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/program/parser.h"
#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

// Few of these commute, so a gradient shows in which order they ran. Each keeps a zero, since a compiler may
// pass zeros where eager mode passes no gradient.
constexpr auto kHookResults =
    std::to_array<std::string_view>({"grad * 3", "-grad", "grad.clamp(-20, 30)", "grad * grad"});

std::vector<std::string> hooks_on(const std::string& receiver, Rewriter& rewriter) {
  std::vector<std::string> lines(rewriter.choices.percent(odds::hooks::kSecondHook) ? 2 : 1);
  for (std::string& line : lines)
    line = fmt::format("{}.register_hook(lambda grad: {})", receiver, rewriter.choices.pick(kHookResults));
  return lines;
}

void add_as_caller(const std::string& receiver, Rewriter& rewriter) {
  Case& program = rewriter.program;
  const bool is_late = rewriter.choices.percent(odds::hooks::kBetweenCalls);
  if (is_late && program.warmup.empty()) program.warmup.push_back(program.args);
  std::ranges::move(parse_lines("setup", hooks_on(receiver, rewriter), program,
                                {.format = 2, .custom_ops = rewriter.custom_ops}),
                    std::back_inserter(is_late ? program.between : program.setup));
}

std::optional<Rewriter::Tensor> pick_with_gradient(Rewriter& rewriter, const Analysis& analysis, int line) {
  std::vector<Rewriter::Tensor> tensors = rewriter.tensors_before(line);
  std::erase_if(tensors,
                [&](const Rewriter::Tensor& tensor) { return !analysis.depends_on_leaf(tensor.id); });
  return rewriter.pick_float(std::move(tensors));
}

// The caller asks for it, because compilers don't trace `retain_grad`.
bool retain_a_gradient(Rewriter& rewriter, const Analysis& analysis) {
  const std::optional<Rewriter::Tensor> tensor = pick_with_gradient(rewriter, analysis, rewriter.lines());
  if (!tensor) return false;
  Case& program = rewriter.program;
  rewriter.add_result(tensor->name);
  program.after.push_back(parse_lines("after", {tensor->name + ".retain_grad()"}, program).at(0));
  return true;
}

}  // namespace

bool add_hooks(Rewriter& rewriter) {
  using namespace odds::hooks;
  Case& program = rewriter.program;
  Choices& choices = rewriter.choices;
  const Analysis& analysis = rewriter.analyze();
  if (choices.percent(kRetained)) return retain_a_gradient(rewriter, analysis);
  const bool by_caller = !rewriter.target.can_break_graph || choices.percent(kByCaller);
  const int line = by_caller ? 0 : rewriter.pick_place();
  const std::optional<Rewriter::Tensor> tensor = pick_with_gradient(rewriter, analysis, line);
  if (!tensor) return false;
  if (by_caller) {
    add_as_caller(tensor->name, rewriter);
    return true;
  }
  if (choices.percent(kGraphMayBreak)) program.fullgraph = false;
  if (rewriter.dialect == Dialect::Torch && choices.percent(kOnModule)) {
    const CustomOpText text{.args = {"p"}, .program = {"return p * p"}, .is_module = true};
    const std::shared_ptr<const CustomOp> layer = named_by_definition(*parse_custom_op("draft", text));
    rewriter.custom_ops[layer->name] = layer;
    rewriter.insert(line, {fmt::format("{0} = ops.{1}({0})", tensor->name, layer->name)});
    add_as_caller("ops." + layer->name, rewriter);
  } else {
    rewriter.insert(line, hooks_on(tensor->name, rewriter));
  }
  rewriter.add_result(tensor->name);
  return true;
}

}  // namespace conform
