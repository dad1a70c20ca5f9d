// Adds random draws to a program.

#include <fmt/core.h>

#include <array>

#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

// {0} is a tensor of the program, and {1} a new one like it. The gradient of {1} shows the mask that backward
// used.
constexpr auto kDraws = std::to_array<std::string_view>(
    {"F.dropout({0} * {1}, 0.5)", "F.dropout({1}, 0.5) * {0}", "F.dropout({0}, 0.25) + {1}",
     "rand_like({0}) * {1}", "randn_like({0}) + {1}", "bernoulli(full_like({0}, 0.5)) * {1}"});
constexpr auto kFills =
    std::to_array<std::string_view>({"uniform_()", "normal_()", "bernoulli_(0.5)", "exponential_()"});
constexpr auto kFilledViews = std::to_array<std::string_view>({"[0]", "[-1:]", "[..., ::2]", "[..., 0]"});

bool add_draw(Rewriter& rewriter) {
  using namespace odds::randomness;
  Choices& choices = rewriter.choices;
  rewriter.analyze();
  const int line = rewriter.pick_place();
  const std::optional<Rewriter::Tensor> tensor = rewriter.pick_float(rewriter.tensors_before(line));
  if (!tensor) return false;
  if (choices.percent(kFill)) {
    const bool fills_view = tensor->value.rank() > 0 && choices.percent(kFillOfView);
    const std::string_view view = fills_view ? choices.pick(kFilledViews) : "";
    rewriter.insert(line, {fmt::format("{}{}.{}", tensor->name, view, choices.pick(kFills))});
    rewriter.add_result(tensor->name);
    return true;
  }
  const std::string weight = rewriter.add_weight(tensor->value.dtype, tensor->value.shape);
  const std::string draw = fmt::format(fmt::runtime(choices.pick(kDraws)), tensor->name, weight);
  // Nothing that is computed from a free draw could be compared.
  const bool is_used = rewriter.program.settings.random == Randomness::Pinned && choices.percent(kDrawIsUsed);
  std::vector<std::string> results = {is_used ? tensor->name : rewriter.new_name('t')};
  if (choices.percent(kSameDrawAgain)) results.push_back(rewriter.new_name('t'));
  for (const std::string& result : results) {
    rewriter.insert(line, {fmt::format("{} = {}", result, draw)});
    rewriter.add_result(result);
  }
  return true;
}

}  // namespace

bool add_randomness(Rewriter& rewriter) {
  using namespace odds::randomness;
  Case& program = rewriter.program;
  const bool is_pinned = rewriter.target.has_strict_numerics && rewriter.choices.percent(kPinned);
  program.settings.random = is_pinned ? Randomness::Pinned : Randomness::Free;
  if (program.warmup.empty() && rewriter.choices.percent(kEarlierCall))
    program.warmup.push_back(program.args);
  return add_draw(rewriter) && (!rewriter.choices.percent(kAnotherDraw) || add_draw(rewriter));
}

}  // namespace conform
