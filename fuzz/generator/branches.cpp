// Wraps a few lines of a program in a branch or a loop. Every loop counts up to a small bound.

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/names.h"
#include "fuzz/generator/rewriter.h"
#include "fuzz/generator/values.h"

namespace conform {
namespace {

class Branching {
 public:
  Branching(Rewriter& rewriter, bool is_op)
      : rewriter_(rewriter), program_(rewriter.program), choices_(rewriter.choices), is_op_(is_op) {}

  bool run() {
    rewriter_.analyze();
    begin_ = choices_.below(rewriter_.lines());
    // Both frameworks' docs forbid writes and views in the functions that `cond` and `while_loop` call.
    const auto fits = [&](int line) {
      return !is_python_op(program_.body[line]) && (!is_op_ || rewriter_.action(line).role == Role::Pure);
    };
    while (begin_ < rewriter_.lines() && !fits(begin_)) ++begin_;
    const int last = std::min(begin_ + choices_.between(1, 3), rewriter_.lines());
    for (end_ = begin_; end_ < last && fits(end_);) ++end_;
    if (begin_ == end_) return false;
    const bool is_loop = choices_.percent(odds::branches::kLoop);
    for (int line = begin_; line < end_; ++line) assign_before(line, is_loop);
    is_loop ? write_loop() : write_branch();
    rewriter_.replace(begin_, end_, text_);
    return true;
  }

 private:
  bool is_used_later(NameId name) const {
    return std::ranges::count(program_.returns, name) > 0 ||
           std::any_of(program_.body.begin() + end_, program_.body.end(),
                       [&](const Statement& user) { return std::ranges::count(uses_of(user), name) > 0; });
  }

  // Assigns the line's results before the block, so that they are defined whichever path is taken. In a loop,
  // each iteration may then build on the result of the one before.
  void assign_before(int line, bool is_loop) {
    for (const Rewriter::Tensor& result : rewriter_.results_of(line)) {
      if (!is_used_later(result.id)) continue;
      std::vector<Rewriter::Tensor> alike = rewriter_.tensors_before(begin_);
      const std::vector<NameId> operands = operands_of(program_.body[line]);
      std::erase_if(alike, [&](const Rewriter::Tensor& other) {
        return other.value.dtype != result.value.dtype || other.value.shape != result.value.shape ||
               std::ranges::count(operands, other.id) == 0;
      });
      const std::string first =
          alike.empty() ? rewriter_.add_argument(
                              {.value = draw_array(choices_, {}, result.value.dtype, result.value.shape)})
                        : alike[0].name;
      text_.push_back(
          fmt::format("{} = {}{}", result.name, first,
                      is_op_ || choices_.percent(odds::branches::kInitialValueIsClone) ? ".clone()" : ""));
      if (is_loop && !alike.empty())
        rename_uses(program_.body[line], [&](NameId name) { return name == alike[0].id ? result.id : name; });
      results_.push_back(result);
    }
  }

  void add_lines() { std::ranges::move(rewriter_.text_of(begin_, end_, 4), std::back_inserter(text_)); }

  // Dynamo can branch on a tensor's value only by breaking the graph.
  std::string tensor_to_test() {
    if (!is_op_ && rewriter_.dialect == Dialect::Torch) program_.fullgraph = false;
    return rewriter_.add_argument({.value = {DType::Int64, {}, {Number::of_integer(choices_.below(4))}}});
  }

  void write_branch() {
    using namespace odds::branches;
    const std::string condition = is_op_ || choices_.percent(kBranchOnTensor)
                                      ? tensor_to_test() + " > 1"
                                      : draw_number(rewriter_, begin_, false) + " > 1";
    text_.push_back(fmt::format("{} {}:", is_op_ ? "cond" : "if", condition));
    add_lines();
    if (!is_op_ && choices_.percent(kNoElse)) return;
    text_.emplace_back("else:");
    text_.emplace_back("    pass");
    for (const Rewriter::Tensor& result : results_) {
      const bool adds = result.value.dtype != DType::Bool && choices_.percent(kElseDoublesResult);
      text_.push_back(
          fmt::format(fmt::runtime(adds ? "    {0} = {0} + {0}" : "    {0} = {0}.clone()"), result.name));
    }
    for (int line = begin_; line < end_; ++line) {
      for (const NameId name : rewriter_.action(line).changes) {
        const std::vector<Rewriter::Tensor> known = rewriter_.tensors_before(begin_);
        if (std::ranges::count(known, name, &Rewriter::Tensor::id) > 0)
          text_.push_back(fmt::format("    {}[...] = 1", program_.names[name]));
      }
    }
  }

  void write_loop() {
    using namespace odds::branches;
    const std::string counter = rewriter_.new_name('i');
    if (!is_op_ && choices_.percent(kForLoop)) {
      const int roll = choices_.below(100);
      const std::string iterations = roll < kCountIsConstant ? std::to_string(choices_.below(4))
                                     : roll < kCountIsConstant + kCountIsComputed
                                         ? fmt::format("int({}) % 4", draw_number(rewriter_, begin_, false))
                                         : fmt::format("int({})", tensor_to_test());
      text_.push_back(fmt::format("for {} in range({}):", counter, iterations));
      return add_lines();
    }
    // Dynamo falls back to eager mode for a whole function that loops on a tensor's value.
    const bool on_tensor =
        is_op_ || (rewriter_.dialect == Dialect::Paddle && choices_.percent(kWhileOnTensor));
    text_.push_back(counter + " = " +
                    (on_tensor ? tensor_to_test() + ".clone()" : std::to_string(choices_.below(4))));
    text_.push_back(fmt::format("{} {} < 3:", is_op_ ? "while_loop" : "while", counter));
    add_lines();
    text_.push_back(fmt::format(
        fmt::runtime(is_op_ || choices_.percent(kCounterIsRebound) ? "    {0} = {0} + 1" : "    {0} += 1"),
        counter));
  }

  Rewriter& rewriter_;
  Case& program_;
  Choices& choices_;
  const bool is_op_;
  int begin_ = 0;
  int end_ = 0;
  std::vector<Rewriter::Tensor> results_;  // The results of the wrapped lines that are used after them.
  std::vector<std::string> text_;
};

}  // namespace

bool add_branch(Rewriter& rewriter) { return Branching(rewriter, false).run(); }
bool add_control_flow_op(Rewriter& rewriter) { return Branching(rewriter, true).run(); }

}  // namespace conform
