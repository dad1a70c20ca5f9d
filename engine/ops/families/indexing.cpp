#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"
#include "engine/ops/positions.h"

namespace conform {
namespace {

// Returns positions in the first operand for a result of `shape`. Along `dim`, the coordinate comes from the
// index tensor, which is read with `index_strides`. The other coordinates are those of the result.
Positions along(Call& call, int dim, const Dims& shape, const Dims& index_strides, IndexRules rules) {
  Layout part = dense_layout(call);
  const std::vector<std::int64_t> places = read_indices(call, call.arg(2), part.shape[dim], rules);
  const std::int64_t stride = std::exchange(part.strides[dim], 0);
  part.shape = shape;
  Positions positions = positions_of(call, part);
  if (!call.has_data()) return positions;
  std::int64_t* next = positions.at.data();
  for_each_offset(shape, index_strides, 0, [&](std::int64_t i) { *next++ += places[i] * stride; });
  return positions;
}

// For ops like `index_select(input, dim, index)`, where each element of the index vector selects a whole
// slice.
Positions slices(Call& call, IndexRules rules) {
  if (call.layout().rank() == 0 || call.layout(2).rank() == 0) not_modelled("a 0-d operand");
  const int dim = call.dim(1);
  if (call.layout(2).rank() > 1) {
    if (call.paddle()) not_modelled("an index that is no vector");
    reject(Precondition::Shape, "the index must be a vector");
  }
  Dims shape = call.layout().shape;
  shape[dim] = call.layout(2).numel();
  Dims strides = Dims::filled(shape.size(), 0);
  strides[dim] = 1;
  return along(call, dim, shape, strides, rules);
}

// For ops like `gather(input, dim, index)`, where each element of the index selects one element.
Positions elements(Call& call) {
  const int dim = call.dim(1);
  const Dims& shape = call.layout(2).shape;
  bool fits = shape.size() == call.layout().rank();
  for (int i = 0; fits && i < shape.size(); ++i) fits = i == dim || shape[i] <= call.layout().shape[i];
  if (!fits)
    reject(Precondition::Shape, "an index of shape {} doesn't fit shape {}", to_string(shape),
           to_string(call.layout().shape));
  return along(call, dim, shape, contiguous_strides(shape), {});
}

Positions flat(Call& call) {
  return {call.layout(1).shape, read_indices(call, call.arg(1), call.layout().numel(), {.negative = true})};
}

const Array& source_of_shape(Call& call, int parameter, const Dims& shape) {
  if (call.layout(parameter).shape != shape) {
    if (call.paddle()) not_modelled("a source of another shape");
    reject(Precondition::Shape, "the source has shape {}, not {}", to_string(call.layout(parameter).shape),
           to_string(shape));
  }
  return same_dtype_array(call, parameter);
}

void index_fill(Call& call) {
  const Positions positions = slices(call, {.negative = true});
  Effect& effect =
      give_replaced(call, positions, call.operand(call.arg(3), call.layout().dtype, positions.shape));
  effect.order_known =
      effect.order_known && call.dim(1) == 0;  // Paddle transposes, fills and transposes back.
}

void index_copy(Call& call) {
  const Positions positions = slices(call, {});
  give_replaced(call, positions, source_of_shape(call, 3, positions.shape));
}

void index_add(Call& call) {
  const Positions positions = slices(call, {.int32 = true});
  give_replaced(call, positions, source_of_shape(call, 3, positions.shape), true);
}

template <bool Accumulate>
void scatter(Call& call) {
  const Positions positions = elements(call);
  if (call.arg(3).is_scalar()) {
    give_replaced(call, positions, call.operand(call.arg(3), call.layout().dtype, positions.shape));
    return;
  }
  const Array& source = same_dtype_array(call, 3);
  bool fits = source.rank() == positions.shape.size();
  for (int i = 0; fits && i < source.rank(); ++i) fits = positions.shape[i] <= source.shape[i];
  if (!fits) reject(Precondition::Shape, "the source is smaller than the index");
  give_replaced(call, positions, gather(source, positions.shape, contiguous_strides(source.shape)),
                Accumulate);
}

void put(Call& call) {
  const Positions positions = flat(call);
  if (call.layout(2).numel() != numel(positions.shape))
    reject(Precondition::Shape, "needs one source element for each index");
  give_replaced(call, positions, same_dtype_array(call, 2), call.flag(3));
}

std::vector<std::int64_t> masked_places(Call& call) {
  const Layout& mask = call.layout(1);
  if (mask.dtype != DType::Bool) {
    if (call.paddle()) not_modelled("a mask that is not bool");
    reject(Precondition::DType, "the mask is {}, not bool", to_string(mask.dtype));
  }
  if (broadcast_shapes(mask.shape, call.layout().shape) != call.layout().shape)
    not_modelled("a mask larger than the tensor");
  return true_places(call, call.arg(1), call.layout().shape);
}

void masked_select(Call& call) {
  call.array();
  Positions positions{{}, masked_places(call)};
  positions.shape = {call.count([&] { return std::ssize(positions.at); })};
  give_taken(call, positions);
}

void masked_scatter(Call& call) {
  const Positions positions{{}, masked_places(call)};
  const Array& source = same_dtype_array(call, 2);
  if (std::ssize(positions.at) > source.numel()) {
    if (call.paddle()) not_modelled("a source that is too short");
    reject(Precondition::Shape, "the source has fewer elements than the mask selects");
  }
  give_replaced(call, positions, source);
}

void nonzero(Call& call) {
  const Dims& shape = call.layout().shape;
  const std::vector<std::int64_t> places = true_places(call, call.arg(0), shape);
  Array result = call.make(DType::Int64, {call.count([&] { return std::ssize(places); }), shape.size()});
  const Dims strides = contiguous_strides(shape);
  Number* next = result.data.data();
  for (const std::int64_t place : places) {
    for (int dim = 0; dim < shape.size(); ++dim)
      *next++ = Number::of_integer(place / strides[dim] % shape[dim]);
  }
  call.give(std::move(result)).order_known = call.paddle();
}

// Draws (dim, index) for `slices`, and returns the shape of the selected part.
Dims draw_slices(Draw& draw, bool distinct) {
  if (!draw.needs_elements(1)) return {};
  Dims shape = draw.shape();
  const int dim = draw.dim(1);
  const std::int64_t size = std::exchange(shape[dim], draw.index_count(shape[dim], distinct));
  draw.set(2, draw.index({shape[dim]}, 0, size, distinct));
  return shape;
}

// Does the same for `elements`. An index of size 1 along `dim` cannot select an element twice.
Dims draw_elements(Draw& draw, bool distinct) {
  if (!draw.needs_elements(1)) return {};
  Dims shape = draw.shape();
  const int dim = draw.dim(1);
  const std::int64_t size = std::exchange(shape[dim], distinct ? 1 : draw.index_count(shape[dim], false));
  draw.set(2, draw.index(shape, 0, size, false));
  return shape;
}

template <Dims (*Index)(Draw&, bool), bool Distinct>
void draw_with_source(Draw& draw) {
  const Dims shape = Index(draw, Distinct);
  const Parameter::Type type = draw.statement().op->parameters[3].type;
  const bool scalar =
      type == Parameter::Type::Scalar || (type == Parameter::Type::Operand && draw.percent(35));
  draw.set(3, scalar ? draw.scalar(draw.self().dtype) : draw.tensor(draw.self().dtype, shape));
}

void draw_put(Draw& draw) {
  if (!draw.needs_elements(0)) return;
  const bool accumulate = draw.self().dtype != DType::Bool && draw.percent(35);
  const Dims shape = {
      draw.index_count(draw.self().numel(), !accumulate, std::min<std::int64_t>(draw.self().numel(), 3))};
  draw.set(1, draw.index(shape, 0, draw.self().numel(), !accumulate));
  draw.set(2, draw.tensor(draw.self().dtype, shape));
  if (accumulate) draw.set(3, Arg::of_bool(true));
}

constexpr Variant torch(Calls calls, DTypeSet dtypes = kAnyDType) {
  return {calls, dtypes, {}, kNeedsRankAndElements};
}

}  // namespace

std::vector<Op> indexing_ops() {
  constexpr std::string_view kIndexed = "Tensor input, Dim dim, Tensor index";
  constexpr std::string_view kSourced = "Tensor input, Dim dim, Tensor index, Tensor source";
  return {
      {.name = "index_select",
       .signature = kIndexed,
       .traits = kNoOverlap,
       .kernel = [](Call& call) { give_taken(call, slices(call, {.int32 = true})); },
       .draw = [](Draw& draw) { draw_slices(draw, false); },
       .torch = torch(kByName | kOut),
       .paddle = {kByName | kOut,
                  kPaddleCopyable,
                  {},
                  kNeedsRankAndElements | kMadeOfViews,
                  "(x, index, axis=dim)"}},
      {.name = "gather",
       .signature = kIndexed,
       .kernel = [](Call& call) { give_taken(call, elements(call)); },
       .draw = [](Draw& draw) { draw_elements(draw, false); },
       .torch = torch(kByName | kOut),
       .paddle = {kByName,
                  kWide,
                  {},
                  kNeedsRankAndElements,
                  "take_along_axis(arr, indices=index, axis=dim, broadcast=False)"}},
      {.name = "take",
       .signature = "Tensor input, Tensor index",
       .kernel = [](Call& call) { give_taken(call, flat(call)); },
       .draw =
           [](Draw& draw) {
             if (draw.needs_elements(1))
               draw.set(1, draw.index({draw.index_count(draw.self().numel(), false, 4)}, 0,
                                      draw.self().numel(), false));
           },
       .torch = torch(kByName),
       .paddle = {kByName, kWide, {}, kNeedsRankAndElements | kMadeOfViews, "(x, index)"}},
      {.name = "masked_select",
       .signature = "Tensor input, Tensor mask",
       .traits = kDataDependent,
       .kernel = masked_select,
       .draw = [](Draw& draw) { draw.set(1, draw.mask(draw.shape())); },
       .torch = {kByName},
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsRankAndElements, "(x, mask)"}},
      {.name = "nonzero",
       .signature = "Tensor input",
       .traits = kDataDependent | kDiscontinuous,
       .kernel = nonzero,
       .torch = {kByName},
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsRankAndElements, "(x)"}},
      index_put_op(),
      {.name = "index_fill",
       .signature = "Tensor input, Dim dim, Tensor index, Scalar value",
       .kernel = index_fill,
       .draw = draw_with_source<draw_slices, true>,
       .torch = torch(kByName | kInPlace),
       .paddle = {kByName | kBothInPlace,
                  kPaddleCopyable,
                  {},
                  kNeedsRankAndElements | kMadeOfViews,
                  "(x, index, axis=dim, value)"}},
      {.name = "index_copy",
       .signature = kSourced,
       .traits = kNoOverlap,
       .kernel = index_copy,
       .draw = draw_with_source<draw_slices, true>,
       .torch = torch(kEveryForm)},
      {.name = "index_add",
       .signature = kSourced,
       .traits = kNoOverlap | kAccumulates,
       .kernel = index_add,
       .draw = draw_with_source<draw_slices, false>,
       .torch = torch(kEveryForm, kNumbers),
       .paddle = {kByName | kBothInPlace, kWide, {}, kNeedsRankAndElements, "(x, index, axis=dim, value)"}},
      {.name = "scatter",
       .signature = "Tensor input, Dim dim, Tensor index, Operand src",
       .traits = kNoOverlap,
       .kernel = scatter<false>,
       .draw = draw_with_source<draw_elements, true>,
       .torch = torch(kEveryForm),
       .paddle = {kByName | kInPlace,
                  kWide,
                  {},
                  kNeedsRankAndElements,
                  "put_along_axis(arr, indices=index, values=src, axis=dim, *, broadcast=False)"}},
      {.name = "scatter_add",
       .signature = "Tensor input, Dim dim, Tensor index, Tensor src",
       .traits = kNoOverlap | kAccumulates,
       .kernel = scatter<true>,
       .draw = draw_with_source<draw_elements, false>,
       .torch = torch(kEveryForm, kNumbers),
       .paddle = {kByName | kBothInPlace, kWide, {}, kNeedsRankAndElements}},
      {.name = "put",
       .signature = "Tensor input, Tensor index, Tensor source, Bool accumulate=False",
       .traits = kNoOverlap | kAccumulates,
       .kernel = put,
       .draw = draw_put,
       .torch = torch(kByName | kInPlace)},
      {.name = "masked_scatter",
       .signature = "Tensor input, Tensor mask, Tensor source",
       .kernel = masked_scatter,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.mask(draw.shape()));
             draw.set(2, draw.tensor(draw.self().dtype, draw.shape()));
           },
       .torch = torch(kByName | kInPlace),
       .paddle =
           {kByName | kBothInPlace, kWide, {}, kNeedsRankAndElements | kMadeOfViews, "(x, mask, value)"}},
  };
}

}  // namespace conform
