// Puts a program under autocast, or gives it the explicit casts of mixed precision.

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

// Adds a layer that autocast computes in 16 bits. Returns the layer's line, or -1 if it has no place.
int add_product(Rewriter& rewriter) {
  rewriter.analyze();
  const int line = rewriter.pick_place();
  const std::optional<Rewriter::Tensor> operand = rewriter.pick_float(rewriter.tensors_before(line));
  if (!operand || operand->value.rank() == 0 || operand->value.dtype == DType::Float64) return -1;
  const Dims& shape = operand->value.shape;
  const auto weight = [&](const Dims& sizes) { return rewriter.add_weight(DType::Float32, sizes); };
  const int form = rewriter.choices.below(shape.size() == 3 ? 4 : 3);
  const std::int64_t size = form == 3 ? shape[1] : shape.back();
  const std::string matrix = form == 3 ? weight({size, size, 1}) : weight({size, size});
  const std::string bias = form == 2 ? ", " + weight({size}) : "";
  const bool is_used = rewriter.choices.percent(odds::autocast::kProductIsUsed);
  const std::string result = is_used ? operand->name : rewriter.new_name('t');
  rewriter.insert(line, {fmt::format(fmt::runtime(form == 0   ? "{} = {} @ {}{}"
                                                  : form == 3 ? "{} = F.conv1d({}, {}{})"
                                                              : "{} = F.linear({}, {}{})"),
                                     result, operand->name, matrix, bias)});
  rewriter.add_result(result);
  return line;
}

// The constants give the value more bits than 16 can hold, but few enough that float32 computes it exactly.
bool add_explicit_casts(Rewriter& rewriter, DType dtype) {
  rewriter.analyze();
  const int line = rewriter.pick_place();
  const std::optional<Rewriter::Tensor> operand = rewriter.pick_float(rewriter.tensors_before(line));
  if (!operand || operand->value.dtype != DType::Float32) return false;
  rewriter.insert(line, {fmt::format("{0} = ({0} * 1.0625 + 300).to({1}).float() - 300", operand->name,
                                     to_string(dtype))});
  rewriter.add_result(operand->name);
  rewriter.program.settings.exact_casts = true;
  return true;
}

}  // namespace

bool add_autocast(Rewriter& rewriter) {
  using namespace odds::autocast;
  Choices& choices = rewriter.choices;
  const auto draw_half = [&] { return choices.percent(kFloat16) ? DType::Float16 : DType::BFloat16; };
  if (rewriter.target.has_strict_numerics && choices.percent(kExplicitCasts))
    return add_explicit_casts(rewriter, draw_half());
  if (choices.percent(kSecondProduct)) add_product(rewriter);
  const int product = add_product(rewriter);
  if (product < 0) return false;

  bool is_on = choices.percent(kAroundCall);
  if (is_on) rewriter.program.settings.autocast = draw_half();
  Extent region{.end = rewriter.lines()};
  for (bool needs_region = !is_on; region.depth < 3 && (needs_region || choices.percent(kNestedRegion));
       needs_region = false) {
    is_on = !is_on || !choices.percent(kSwitchedOff);
    Clause clause{.kind = Clause::Kind::Autocast};
    if (is_on) clause.args = {Arg::of_dtype(draw_half())};
    region = rewriter.wrap(std::move(clause), region, product);
  }
  return true;
}

}  // namespace conform
