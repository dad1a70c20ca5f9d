#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"
#include "engine/ops/positions.h"
#include "engine/tensor/promotion.h"

namespace conform {
namespace {

// Copies `part` into the region of `result` that `place` describes.
void paste(Array& result, const Layout& place, const Array& part) {
  if (result.data.empty()) return;
  const Number* next = part.data.data();
  for_each_offset(place.shape, place.strides, place.offset,
                  [&](std::int64_t at) { result.data[at] = *next++; });
}

// Joins the listed tensors along `dim`, after `reshape` has changed each one's shape.
template <class Reshape>
void join(Call& call, int dim, Reshape reshape) {
  const std::vector<Arg>& names = call.arg(0).items;
  DType dtype = call.layout(names[0]).dtype;
  Dims shape = reshape(call.layout(names[0]).shape);
  shape[dim] = 0;
  for (const Arg& name : names) {
    const Layout& layout = call.layout(name);
    if (call.paddle() && layout.dtype != dtype) not_modelled("this mix of dtypes");
    dtype = promote(dtype, layout.dtype);
    Dims part = reshape(layout.shape);
    const std::int64_t length = part.size() == shape.size() ? std::exchange(part[dim], shape[dim]) : 0;
    if (part != shape)
      reject(Precondition::Shape, "shape {} doesn't match the others", to_string(layout.shape));
    shape[dim] += length;
  }
  Array result = call.make(dtype, shape);
  std::int64_t start = 0;
  for (const Arg& name : names) {
    const std::int64_t length = reshape(call.layout(name).shape)[dim];
    paste(result, narrowed(contiguous_layout(dtype, shape), dim, start, length),
          call.operand(name, dtype, call.layout(name).shape));
    start += length;
  }
  call.give(std::move(result)).order_known =
      call.paddle() || shape.size() < 4;  // From rank 4 it may be channels-last.
}

int first_rank(const Call& call) { return call.layout(call.arg(0).items[0]).rank(); }

void cat(Call& call) {
  if (first_rank(call) == 0) reject(Precondition::Shape, "a 0-d tensor has no dimension");
  join(call, call.dim(1, first_rank(call)), [](const Dims& shape) { return shape; });
}

void stack(Call& call) {
  const int dim = call.dim(1, first_rank(call) + 1);
  join(call, dim, [dim](Dims shape) {
    shape.insert(std::min(dim, shape.size()), 1);
    return shape;
  });
}

Dims at_least(Dims shape, int rank) {
  while (shape.size() < rank) shape.insert(0, 1);
  return shape;
}

void draw_list(Draw& draw, std::optional<int> free_dim) {
  std::vector<Arg> items = {draw.subject_name()};
  for (int more = draw.no_op() ? 0 : 1 + draw.below(2); more > 0; --more) {
    Dims shape = draw.shape();
    if (free_dim && draw.percent(30)) shape[*free_dim] = draw.between(1, 3);
    const int place = draw.below(std::ssize(items) + 1);
    items.insert(items.begin() + place, draw.tensor(draw.self().dtype, shape));
  }
  draw.set(0, Arg::of_list(std::move(items)));
}

void pad(Call& call) {
  const Array& input = call.array();
  const Dims amounts = call.ints(1);
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * input.rank()) {
    if (call.paddle()) not_modelled("these amounts");
    reject(Precondition::Shape, "needs two amounts for each of at most {} dimensions", input.rank());
  }
  Dims shape = input.shape;
  for (int i = 0; i < amounts.size(); ++i) {
    if (amounts[i] < 0) not_modelled("a negative amount");
    shape[input.rank() - 1 - i / 2] += amounts[i];
  }
  check_shape(shape);
  Array result = call.operand(call.arg(2), input.dtype, shape);
  Layout place = contiguous_layout(input.dtype, shape);
  for (int i = 0; i < amounts.size(); i += 2) {
    const int dim = input.rank() - 1 - i / 2;
    place = narrowed(place, dim, amounts[i], input.shape[dim]);
  }
  paste(result, place, input);
  call.give(std::move(result));
}

void draw_pad(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  Dims amounts = Dims::filled(2 * (1 + draw.below(std::min(draw.rank(), 2))), 0);
  if (!draw.no_op()) std::ranges::generate(amounts, [&] { return draw.below(3); });
  draw.set(1, amounts);
  if (draw.percent(40)) draw.set(2, draw.scalar(draw.self().dtype));
}

// Produces a result of `shape` from the operand, which is viewed with shape `from`. Coordinate i of dimension
// `dim` reads the operand's coordinate `source(dim, i)`.
template <class Source>
Effect& rearrange(Call& call, const Dims& from, const Dims& shape, Source source) {
  check_shape(shape);
  Positions positions{shape};
  if (call.has_data()) positions.at.resize(numel(shape));
  const Dims strides = contiguous_strides(from);
  for (std::int64_t i = 0; i < std::ssize(positions.at); ++i) {
    std::int64_t rest = i;
    for (int dim = shape.size() - 1; dim >= 0; --dim) {
      positions.at[i] += source(dim, rest % shape[dim]) * strides[dim];
      rest /= shape[dim];
    }
  }
  return give_taken(call, positions);
}

void tile(Call& call) {
  const Dims times = at_least(call.ints(1), call.layout().rank());
  const Dims from = at_least(call.layout().shape, times.size());
  Dims shape = from;
  for (int i = 0; i < shape.size(); ++i) {
    if (times[i] <= 0) not_modelled("a count below 1");
    shape[i] *= times[i];
  }
  rearrange(call, from, shape, [&](int dim, std::int64_t i) { return i % from[dim]; });
}

void repeat(Call& call) {
  if (call.ints(1).size() < call.layout().rank()) {
    if (call.paddle()) not_modelled("fewer counts than dimensions");
    reject(Precondition::Shape, "needs a count for each dimension");
  }
  tile(call);
}

void draw_counts(Draw& draw) {
  Dims times =
      Dims::filled(draw.rank() + (draw.rank() == 0 || (draw.rank() < 3 && draw.percent(20)) ? 1 : 0), 1);
  if (!draw.no_op()) times[draw.below(times.size())] = 2;
  draw.set(1, times);
}

void repeat_interleave(Call& call) {
  const std::int64_t times = call.integer(1);
  if (times <= 0) not_modelled("a count below 1");
  const Dims from = call.given(2) ? call.layout().shape : Dims{call.layout().numel()};
  const int along = call.given(2) ? call.dim(2) : 0;
  Dims shape = from;
  shape[along] *= times;
  rearrange(call, from, shape, [&](int dim, std::int64_t i) { return dim == along ? i / times : i; });
}

void flip(Call& call) {
  const Dims& shape = call.layout().shape;
  const Dims dims = distinct_dims(call.ints(1), shape.size());
  rearrange(call, shape, shape, [&](int dim, std::int64_t i) {
    return std::ranges::count(dims, dim) > 0 ? shape[dim] - 1 - i : i;
  });
}

void roll(Call& call) {
  const Dims shape = call.given(2) ? call.layout().shape : Dims{call.layout().numel()};
  const int along = call.given(2) ? call.dim(2) : 0;
  const std::int64_t size = shape[along];
  const std::int64_t back = size - call.integer(1) % size;
  const auto source = [&](int dim, std::int64_t i) { return dim == along ? (i + back) % size : i; };
  rearrange(call, shape, shape, source).value.shape = call.layout().shape;
}

}  // namespace

std::vector<Op> join_ops() {
  constexpr Variant kJoin = {kFunction | kOut, kAnyDType, {}, kNeedsElements};
  const auto draw_equals = [](Draw& draw) { draw_list(draw, std::nullopt); };
  return {
      {.name = "cat",
       .signature = "Tensors tensors, Dim dim=0",
       .kernel = cat,
       .draw =
           [](Draw& draw) {
             if (draw.needs_elements(1)) draw_list(draw, draw.dim(1));
           },
       .torch = kJoin,
       .paddle = {kFunction | kOut, kPaddleCopyable, {}, kNeedsRankAndElements, "concat(x, axis)"}},
      {.name = "stack",
       .signature = "Tensors tensors, Dim dim=0",
       .kernel = stack,
       .draw =
           [](Draw& draw) {
             if (!draw.needs(draw.rank() < 4)) return;
             draw.set(1, draw.below(draw.rank() + 1));
             draw_list(draw, std::nullopt);
           },
       .torch = kJoin,
       .paddle = {kFunction | kOut, kPaddleCopyable, {}, kNeedsElements, "(x, axis)"}},
      {.name = "hstack",
       .signature = "Tensors tensors",
       .kernel =
           [](Call& call) {
             join(call, first_rank(call) > 1 ? 1 : 0, [](const Dims& shape) { return at_least(shape, 1); });
           },
       .draw = draw_equals,
       .torch = kJoin,
       .paddle = {kFunction, kPaddleCopyable, {}, kNeedsElements, "(x)"}},
      {.name = "vstack",
       .signature = "Tensors tensors",
       .kernel = [](Call& call) { join(call, 0, [](const Dims& shape) { return at_least(shape, 2); }); },
       .draw = draw_equals,
       .torch = kJoin,
       .paddle = {kFunction, kPaddleCopyable, {}, kNeedsElements | kMadeOfViews, "(x)"}},
      {.name = "pad",
       .signature = "Tensor input, Ints pad, *, Scalar value=0",
       .kernel = pad,
       .draw = draw_pad,
       .torch = {kFunction, kAnyDType, {}, kNeedsRankAndElements, "nn.functional.pad(input, pad, *, value)"},
       .paddle =
           {kFunction, kWide, {}, kNeedsRankAndElements, "compat.nn.functional.pad(input, pad, *, value)"}},
      {.name = "repeat",
       .signature = "Tensor input, Ints repeats",
       .kernel = repeat,
       .draw = draw_counts,
       .torch = {kMethod},
       .paddle = {kMethod, kPaddleCopyable, {}, kNeedsElements}},
      {.name = "tile",
       .signature = "Tensor input, Ints dims",
       .kernel = tile,
       .draw = draw_counts,
       .torch = {kByName},
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsElements, "(x, repeat_times)"}},
      {.name = "repeat_interleave",
       .signature = "Tensor input, Int repeats, Dim dim=None",
       .kernel = repeat_interleave,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.no_op() ? 1 : 2);
             if (draw.percent(75)) draw.dim(2);
           },
       .torch = {kByName, kAnyDType, {}, kNeedsRankAndElements},
       .paddle = {kByName, kWide, {}, kNeedsRankAndElements, "(x, repeats, axis)"}},
      {.name = "flip",
       .signature = "Tensor input, Dims dims",
       .traits = kKeepsOrder,
       .kernel = flip,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.rank() > 1 && draw.percent(20) ? Dims{0, -1} : Dims{draw.below(draw.rank())});
           },
       .torch = {kByName},
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsRankAndElements, "(x, axis)"}},
      {.name = "roll",
       .signature = "Tensor input, Int shifts, Dim dims=None",
       .kernel = roll,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.no_op() ? 0 : draw.between(-2, 3));
             if (draw.percent(75)) draw.dim(2);
           },
       .torch = {kByName, kAnyDType, {}, kNeedsRankAndElements},
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsRankAndElements, "(x, shifts, axis)"}},
  };
}

}  // namespace conform
