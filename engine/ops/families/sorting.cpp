#include <cmath>
#include <numeric>

#include "engine/ops/draw.h"
#include "engine/ops/families/families.h"
#include "engine/ops/lanes.h"

namespace conform {
namespace {

// Sorts each lane and keeps its first `keep` elements. Produces the values, if `with_values` is set, and then
// the indices.
void give_sorted(Call& call, int dim, bool descending, std::optional<std::int64_t> keep, bool with_values) {
  const Array& input = call.array();
  const Lanes lanes(call, input, {dim});
  const std::int64_t length = keep.value_or(lanes.length());
  if (length < 0 || length > lanes.length())
    reject(Precondition::Index, "cannot take {} of {} elements", length, lanes.length());
  Array values = lanes.make(call, input.dtype, length);
  Array indices = lanes.make(call, DType::Int64, length);
  std::vector<std::int64_t> order(lanes.length());
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    const std::span<const Number> numbers = lanes[lane];
    const auto before = [&](std::int64_t a, std::int64_t b) {
      return sorts_before(numbers[descending ? b : a], numbers[descending ? a : b], input.dtype);
    };
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), before);
    for (std::int64_t i = 0; i < length; ++i) {
      values.data[lane * length + i] = numbers[order[i]];
      indices.data[lane * length + i] = Number::of_integer(order[i]);
      if (i + 1 < lanes.length() && !before(order[i], order[i + 1]))
        indices.reliability = Reliability::TiedIndices;
    }
  }
  values.sign_unspecified = true;  // 0.0 and -0.0 compare equal, so they may come in either order.
  if (with_values) call.give(lanes.restore(values));
  call.give(lanes.restore(indices));
}

void draw_sort(Draw& draw) {
  if (draw.percent(60)) draw.dim(1);
  if (draw.percent(30)) draw.set(2, Arg::of_bool(true));
}

void topk(Call& call) {
  if (call.integer(1) == 0) not_modelled("k=0");
  give_sorted(call, call.dim(2), call.flag(3), call.integer(1), true);
}

void draw_topk(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  draw.set(1, draw.between(1, draw.shape()[draw.dim(2)]));
  if (draw.percent(30)) draw.set(3, Arg::of_bool(false));
}

void unique(Call& call) {
  Array value = call.exact_array(call.arg(0));
  const auto before = [&](Number a, Number b) { return sorts_before(a, b, value.dtype); };
  if (is_float(value.dtype) &&
      std::ranges::any_of(value.data, [](Number number) { return std::isnan(number.real()); })) {
    not_modelled("NaN among the elements");
  }
  std::sort(value.data.begin(), value.data.end(), before);
  value.data.erase(
      std::unique(value.data.begin(), value.data.end(), [&](Number a, Number b) { return !before(a, b); }),
      value.data.end());
  value.shape = {call.count([&] { return std::ssize(value.data); })};
  value.sign_unspecified = true;
  call.give(std::move(value));
}

}  // namespace

std::vector<Op> sorting_ops() {
  constexpr std::string_view kSort = "Tensor input, Dim dim=-1, Bool descending=False";
  return {
      {.name = "sort",
       .signature = kSort,
       .traits = kTuple,
       .kernel = [](Call& call) { give_sorted(call, call.dim(1), call.flag(2), std::nullopt, true); },
       .draw = draw_sort,
       .torch = strictly(kByName, kNoComplex),
       .paddle =
           {kByName,
            kWide,
            {},
            kNeedsRankAndElements,
            "=paddle.sort({input}, {dim}, {descending}), paddle.argsort({input}, {dim}, {descending})"}},
      {.name = "argsort",
       .signature = kSort,
       .kernel = [](Call& call) { give_sorted(call, call.dim(1), call.flag(2), std::nullopt, false); },
       .draw = draw_sort,
       .torch = strictly(kByName, kNoComplex),
       .paddle = {kByName, kWide, {}, kNeedsRankAndElements, "(x, axis, descending)"}},
      {.name = "topk",
       .signature = "Tensor input, Int k, Dim dim=-1, Bool largest=True",
       .traits = kTuple,
       .kernel = topk,
       .draw = draw_topk,
       .torch = {kByName, kReals, kBool | kComplex, kNeedsRankAndElements},
       .paddle = {kByName, kWide, {}, kNeedsRankAndElements, "(x, k, axis, largest)"}},
      {.name = "unique",
       .signature = "Tensor input",
       .traits = kDataDependent,
       .kernel = unique,
       .torch = strictly(kByName, kNoComplex),
       .paddle = {kByName, kWide, {}, kNeedsRankAndElements, "(x)"}},
  };
}

}  // namespace conform
