// Makes a program compute gradients. The only autograd rule that this code knows is that a leaf or an `out=`
// may be written only under no_grad. The framework decides whether a write invalidates a saved tensor.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/program/parser.h"
#include "fuzz/generator/rewriter.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

constexpr auto kPlainWrites = std::to_array<std::string_view>(
    {"{0}.mul_(3)", "{0}.add_(1)", "{0}[...] = 2", "{0}.sub_({0} * 0.5)", "{0}.copy_({0} * {0})"});
constexpr auto kAliasesOfResult = std::to_array<std::string_view>(
    {"{}.detach()", "{}[...]", "{}[None]", "{}.flatten()", "{}.detach()[None]"});

bool can_have_gradient(const Array& value) { return !is_integral(value.dtype) && value.numel() > 0; }

class Training {
 public:
  explicit Training(Rewriter& rewriter)
      : rewriter_(rewriter), program_(rewriter.program), choices_(rewriter.choices) {}

  bool run() {
    using namespace odds::gradients;
    if (choices_.percent(kArgumentIsUpdated)) update_argument();
    choose_leaves();
    if (choices_.percent(kProductWithWeight) || !has_gradients(program_)) multiply_by_weight();
    if (!has_gradients(program_)) return false;
    if (choices_.percent(kDetachedIntermediate)) detach_intermediate();
    if (choices_.percent(kAutogradFunction) && rewriter_.dialect == Dialect::Torch) call_autograd_function();
    if (choices_.percent(kAliasIsReturned)) return_alias();
    wrap_writes_in_no_grad();
    if (choices_.percent(kWriteAfterCall)) write_after_call();
    if (choices_.percent(kEarlierCall) && program_.warmup.empty()) program_.warmup.push_back(program_.args);
    program_.backward = true;
    return true;
  }

 private:
  std::optional<Rewriter::Tensor> pick_float(std::vector<Rewriter::Tensor> tensors) {
    std::erase_if(tensors, [](const Rewriter::Tensor& tensor) { return !can_have_gradient(tensor.value); });
    return tensors.empty() ? std::nullopt : std::optional(choices_.pick(tensors));
  }

  std::optional<Rewriter::Tensor> pick_result() {
    rewriter_.analyze();
    std::vector<Rewriter::Tensor> tensors = rewriter_.tensors_before(rewriter_.lines());
    std::erase_if(tensors,
                  [&](const auto& tensor) { return std::ranges::count(program_.returns, tensor.id) == 0; });
    return pick_float(std::move(tensors));
  }

  std::string write_to(const std::string& name) {
    // Paddle's to_static refuses the last form.
    const int forms = static_cast<int>(kPlainWrites.size()) - (rewriter_.dialect == Dialect::Paddle ? 1 : 0);
    return fmt::format(fmt::runtime(kPlainWrites[choices_.below(forms)]), name);
  }

  // Writes to an argument. This resembles a buffer update or, if the argument becomes a leaf, an optimizer
  // step.
  void update_argument() {
    rewriter_.analyze();
    const int line = choices_.percent(odds::gradients::kUpdateComesLast)
                         ? rewriter_.lines()
                         : choices_.below(rewriter_.lines() + 1);
    if (const auto argument = pick_float(rewriter_.tensors_before(0)))
      rewriter_.insert(line, {write_to(argument->name)});
  }

  bool is_written(const Analysis& analysis, NameId name, int line) const {
    return std::ranges::any_of(rewriter_.action(line).changes,
                               [&](NameId changed) { return analysis.share_memory(changed, name); });
  }

  void choose_leaves() {
    using namespace odds::gradients;
    const Analysis& analysis = rewriter_.analyze();
    std::vector<std::string> copies;
    for (Input& input : program_.inputs) {
      bool written = false;
      for (int line = 0; line < rewriter_.lines(); ++line) written |= is_written(analysis, input.name, line);
      input.requires_grad = can_have_gradient(input.value) && !input.is_number &&
                            choices_.percent(written ? kWrittenInputIsLeaf : kInputIsLeaf);
      if (!input.requires_grad || !written || choices_.percent(kLeafItselfIsWritten)) continue;
      // Write to a copy of the leaf instead. Either the function or the caller makes the copy.
      const std::string name = program_.names[input.name];
      if (std::ranges::count(program_.args, input.name) > 0 && choices_.percent(kFunctionCopiesLeaf)) {
        copies.push_back(fmt::format("{0} = {0}.clone()", name));
        continue;
      }
      input.name = intern(name + "0", program_.names);
      program_.setup.insert(program_.setup.begin(),
                            parse_statement(fmt::format("{0} = {0}0.clone()", name), program_.names));
    }
    rewriter_.insert(0, copies);
  }

  // Multiplies a result by a new weight, because a product saves its operands for backward.
  void multiply_by_weight() {
    using namespace odds::gradients;
    const auto result = pick_result();
    if (!result) return;
    const std::string weight = rewriter_.add_argument(
        {.value = draw_array(choices_, {}, result->value.dtype, result->value.shape), .requires_grad = true});
    int line = rewriter_.lines();
    for (int maker = 0; maker < rewriter_.lines(); ++maker) {
      if (std::ranges::count(program_.body[maker].results, result->id) > 0 &&
          choices_.percent(kProductFollowsOperand))
        line = maker + 1;
    }
    const std::string product = rewriter_.new_name('t');
    rewriter_.insert(line, {fmt::format("{} = {} * {}", product, result->name, weight)});
    if (choices_.percent(kProductReplacesResult)) std::erase(program_.returns, result->id);
    program_.returns.push_back(intern(product, program_.names));
  }

  void change_intermediate(const std::string& form) {
    rewriter_.analyze();
    const int line = choices_.below(rewriter_.lines());
    if (const auto result = pick_float(rewriter_.results_of(line)))
      rewriter_.insert(line + 1, {fmt::format(fmt::runtime(form), result->name)});
  }

  void detach_intermediate() { change_intermediate("{0} = {0}.detach()"); }

  // Calls a custom autograd function. Its backward is deliberately not the derivative of its forward, so a
  // compiler that ignores the custom backward gets a different gradient.
  void call_autograd_function() {
    using namespace odds::autograd_functions;
    const bool marks_dirty = choices_.percent(kMarksDirty);
    const std::string result = marks_dirty ? "p" : "q";
    CustomOpText text{.args = {"p"}, .backward = {"return grad * 3"}};
    text.program = {marks_dirty ? write_to("p") : "q = p * 2", "return " + result};
    if (marks_dirty) text.writes = {"p"};
    if (choices_.percent(kSavesTensor)) {
      text.saves = {choices_.percent(kSavesArgument) ? "p" : result};
      text.backward = {"return grad * " + text.saves[0]};
      if (choices_.percent(kBackwardWritesSaved))
        text.backward.insert(text.backward.begin(), write_to(text.saves[0]));
    }
    const std::shared_ptr<const CustomOp> op = named_by_definition(*parse_custom_op("draft", text));
    rewriter_.custom_ops[op->name] = op;
    change_intermediate(fmt::format(
        "{}ops.{}({{0}})", marks_dirty && choices_.percent(kResultIsIgnored) ? "" : "{0} = ", op->name));
  }

  void return_alias() {
    const auto result = pick_result();
    if (!result) return;
    const std::string alias = rewriter_.new_name('t');
    rewriter_.insert(
        rewriter_.lines(),
        {alias + " = " + fmt::format(fmt::runtime(choices_.pick(kAliasesOfResult)), result->name)});
    program_.returns.push_back(intern(alias, program_.names));
  }

  bool is_in_leaf(const Analysis& analysis, NameId name) const {
    return std::ranges::any_of(program_.inputs, [&](const Input& input) {
      return input.requires_grad && analysis.share_memory(input.name, name);
    });
  }

  void wrap_writes_in_no_grad() {
    using namespace odds::gradients;
    const Analysis& analysis = rewriter_.analyze();
    const int by_choice = choices_.percent(kHasOptionalNoGrad) ? kEachStatementInNoGrad : 0;
    for (int line = rewriter_.lines() - 1; line >= 0; --line) {
      const bool needs_no_grad = has_out(program_.body[line]) ||
                                 std::ranges::any_of(rewriter_.action(line).changes,
                                                     [&](NameId name) { return is_in_leaf(analysis, name); });
      if (needs_no_grad || choices_.percent(by_choice))
        rewriter_.replace(line, line + 1, {"with no_grad():", rewriter_.text_of(line, line + 1, 4).at(0)});
    }
  }

  void write_after_call() {
    using namespace odds::gradients;
    rewriter_.analyze();
    const auto tensor =
        choices_.percent(kLateWriteToResult) ? pick_result() : pick_float(rewriter_.tensors_before(0));
    if (!tensor) return;
    const std::string write = write_to(tensor->name);
    const bool no_grad = is_in_leaf(rewriter_.analyze(), tensor->id) || choices_.percent(kLateWriteInNoGrad);
    program_.after = parse_lines("after", {(no_grad ? "with no_grad(): " : "") + write}, program_);
  }

  Rewriter& rewriter_;
  Case& program_;
  Choices& choices_;
};

}  // namespace

bool add_gradients(Rewriter& rewriter) { return Training(rewriter).run(); }

}  // namespace conform
