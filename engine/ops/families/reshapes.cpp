#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"

namespace conform {
namespace {

// Replaces a -1 in the shape with the inferred size, and checks that the shape has `count` elements.
Dims resolved(const Call& call, Dims shape, std::int64_t count) {
  if (call.paddle() && std::ranges::count(shape, 0) > 0)
    not_modelled("a size of 0, which Paddle reads as 'unchanged',");
  const Dims written = shape;
  auto* open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  check_shape(shape);
  const std::int64_t known = numel(shape);
  if (open != shape.end() && known != 0) *open = count / known;
  if (numel(shape) != count || (open != shape.end() && known == 0)) {
    reject(Precondition::Shape, "shape {} doesn't hold {} elements", to_string(written), count);
  }
  return shape;
}

Dims given_shape(const Call& call) { return resolved(call, call.ints(1), call.layout().numel()); }
Dims other_shape(const Call& call) { return resolved(call, call.layout(1).shape, call.layout().numel()); }
Dims flat_shape(const Call& call) { return {call.layout().numel()}; }

Dims flattened_shape(const Call& call) {
  Dims shape = call.layout().shape;
  const int first = call.dim(1);
  const int last = call.dim(2);
  if (first > last) reject(Precondition::Index, "the first dimension comes after the last");
  if (shape.empty()) return {1};
  for (int i = last; i > first; --i) {
    shape[first] *= shape[i];
    shape.erase(i);
  }
  return shape;
}

Dims unflattened_shape(const Call& call) {
  Dims shape = call.layout().shape;
  int dim = call.dim(1);
  if (call.ints(2).empty()) not_modelled("an empty list of sizes");
  const Dims sizes = resolved(call, call.ints(2), shape[dim]);
  shape.erase(dim);
  for (const std::int64_t size : sizes) shape.insert(dim++, size);
  return shape;
}

// Paddle's Python wrapper returns the operand itself if the sizes contain no -1 and equal its shape.
void give_reshaped(Call& call, const Layout& view) {
  const Arg& sizes = call.statement().args.back();
  const bool written_out =
      sizes.is(Arg::Kind::List) && std::ranges::count(sizes.items, -1, &Arg::integer) == 0;
  if (written_out && call.paddle() && view.shape == call.layout().shape) return call.give_part(call.layout());
  call.give_view(view);
}

using Reshape = Dims (*)(const Call&);

template <Reshape Shape>
void view_if_possible(Call& call) {
  // In place, Paddle copies whatever is not contiguous.
  if (call.in_place() && !is_strictly_contiguous(call.info(call.arg(0)))) return;
  if (const std::optional<Layout> view = reshaped(call.layout(), Shape(call))) give_reshaped(call, *view);
}

template <Reshape Shape>
void view_or_reject(Call& call) {
  const std::optional<Layout> view = reshaped(call.layout(), Shape(call));
  if (!view)
    reject(Precondition::Shape, "strides {} allow no view of that shape", to_string(call.layout().strides));
  call.give_view(*view);
}

template <Reshape Shape>
void copy_reshaped(Call& call) {
  Array value = call.array();
  value.shape = Shape(call);
  call.give(std::move(value));
}

void flatten(Call& call) {
  if (!call.paddle() && flattened_shape(call) == call.layout().shape) return call.give_same();
  view_if_possible<flattened_shape>(call);
}

// Splitting one dimension never needs a copy.
void unflatten(Call& call) { view_if_possible<unflattened_shape>(call); }

void ravel(Call& call) {
  if (call.paddle() || is_contiguous(call.layout())) view_if_possible<flat_shape>(call);
}

Dims factor(Draw& draw, std::int64_t count) {
  if (count == 0) return {draw.between(1, 3), 0};
  Dims shape;
  for (int more = draw.below(3); more > 0; --more) {
    std::int64_t size = draw.between(1, 4);
    while (count % size != 0) --size;
    shape.insert(draw.below(shape.size() + 1), size);
    count /= size;
  }
  shape.insert(draw.below(shape.size() + 1), count);
  return shape;
}

Dims draw_new_shape(Draw& draw) {
  Dims shape = draw.no_op() ? draw.shape() : factor(draw, draw.self().numel());
  if (draw.statement().op->role == Role::View) draw.needs(reshaped(draw.self(), shape).has_value());
  if (draw.writes()) draw.needs(is_strictly_contiguous(draw.subject()));
  return shape;
}

void draw_reshape(Draw& draw) {
  Dims shape = draw_new_shape(draw);
  if (!shape.empty() && numel(shape) > 0 && draw.percent(30)) shape[draw.below(shape.size())] = -1;
  draw.set(1, shape);
}

void draw_reshape_as(Draw& draw) { draw.set(1, draw.tensor(draw.self().dtype, draw_new_shape(draw))); }

void draw_flatten(Draw& draw) {
  if (draw.writes()) draw.needs(is_strictly_contiguous(draw.subject()));
  if (draw.rank() == 0 || draw.percent(50)) return;
  const int first = draw.dim(1);
  draw.set(2, draw.between(first, draw.rank() - 1));
}

void squeeze(Call& call) {
  Layout layout = call.layout();
  const Dims dims = call.given(1) ? distinct_dims(call.ints(1), layout.rank()) : Dims();
  if (call.given(1) && dims.empty()) not_modelled("an empty list of dimensions");
  for (int dim = layout.rank() - 1; dim >= 0; --dim) {
    if (layout.shape[dim] == 1 && (!call.given(1) || std::ranges::count(dims, dim) > 0))
      layout = selected(layout, dim, 0);
  }
  call.give_view(layout);
}

void unsqueeze(Call& call) {
  Layout layout = call.layout();
  const int dim = call.dim(1, layout.rank() + 1);
  layout.strides.insert(dim, dim < layout.rank() ? layout.strides[dim] * layout.shape[dim] : 1);
  layout.shape.insert(dim, 1);
  call.give_view(layout);
}

std::optional<Layout> reinterpreted(Layout layout, DType dtype) {
  const std::int64_t from = byte_size(layout.dtype);
  const std::int64_t to = byte_size(dtype);
  layout.dtype = dtype;
  if (from == to) return layout;
  if (layout.rank() == 0 || layout.strides.back() != 1) return std::nullopt;
  bool whole = true;
  const auto rescale = [&](std::int64_t& count) {
    whole = whole && count * from % to == 0;
    count = count * from / to;
  };
  rescale(layout.shape.back());
  rescale(layout.offset);
  std::for_each(layout.strides.begin(), layout.strides.end() - 1, rescale);
  return whole ? std::optional(layout) : std::nullopt;
}

// Strides of dimensions of size 1 matter to a view of another width, and the engine doesn't track those.
bool is_modelled_view(const Layout& layout, DType dtype, bool paddle) {
  if (paddle && (layout.rank() == 0 || layout.offset != 0 || !is_contiguous(layout))) return false;
  return byte_size(dtype) == byte_size(layout.dtype) ||
         (layout.numel() > 0 && std::ranges::count(layout.shape, 1) == 0);
}

void view_dtype(Call& call) {
  const DType dtype = call.arg(1).dtype();
  if (!is_modelled_view(call.layout(), dtype, call.paddle())) not_modelled("a dtype view of this layout");
  const std::optional<Layout> view = reinterpreted(call.layout(), dtype);
  if (!view)
    reject(Precondition::Shape, "the last dimension holds no whole, aligned {} elements", to_string(dtype));
  call.give_part(*view);
}

void draw_dtype_view(Draw& draw) {
  const DType from = draw.self().dtype;
  DType dtype = draw.no_op() ? from : kDTypes[1 + draw.below(kDTypes.size() - 1)];
  const auto suits = [&] {
    return is_modelled_view(draw.self(), dtype, draw.paddle()) && reinterpreted(draw.self(), dtype);
  };
  // Most bit patterns of small integers are subnormal as floats, so views go mostly towards integers.
  if (!suits() || (is_integral(from) && !is_integral(dtype) && draw.percent(80))) {
    dtype = *std::find_if(kDTypes.begin() + 1, kDTypes.end(),
                          [&](DType other) { return byte_size(other) == byte_size(from); });
  }
  draw.needs(suits());
  draw.set(1, Arg::of_dtype(dtype));
}

void resize(Call& call) {
  const Layout& layout = call.layout();
  const Dims shape = call.arg(1).is(Arg::Kind::Name) ? call.layout(1).shape : call.ints(1);
  check_shape(shape);
  Layout result = contiguous_layout(layout.dtype, shape);
  result.offset = layout.offset;
  if (result.shape == layout.shape) result = layout;
  if (call.paddle() &&
      (result.numel() > layout.numel() || layout.offset != 0 || std::ranges::count(layout.shape, 1) > 0 ||
       !is_strictly_contiguous(call.info(call.arg(0)))))
    not_modelled("growing a tensor, or resizing a strided one,");
  const TensorInfo& info = call.info(call.arg(0));
  if (!is_contiguous(layout) ||
      (result.numel() > layout.numel() && byte_span(layout).second != info.memory_bytes)) {
    not_modelled("resizing into memory that is not the tensor's own");
  }
  call.give_view(result);
}

void draw_resize(Draw& draw) {
  if (!draw.needs_elements(0) || !draw.needs(is_contiguous(draw.self()))) return;
  const Dims shape =
      factor(draw, draw.percent(60) ? draw.self().numel() : draw.between(1, draw.self().numel()));
  const bool like = draw.statement().op->parameters[1].type == Parameter::Type::Tensor;
  draw.set(1, like ? draw.tensor(draw.self().dtype, shape) : Arg::of_ints(shape));
}

void set_memory(Call& call) {
  if (call.layout(1).dtype != call.layout().dtype)
    reject(Precondition::DType, "the source is of another dtype");
  call.give_view(call.layout(1)).source = call.arg(1).name();
}

}  // namespace

std::vector<Op> reshape_ops() {
  constexpr Quirks kChecked = kCheckedView | kNeedsElements;
  return {
      {.name = "view",
       .signature = "Tensor input, Ints size",
       .role = Role::View,
       .traits = kDependsOnStrides,
       .view = view_or_reject<given_shape>,
       .draw = draw_reshape,
       .torch = {kMethod},
       .paddle =
           {kByName, kPaddleViews, {}, kNeedsRank | kNeedsElements | kEagerOnly, "(x, shape_or_dtype)"}},
      {.name = "view",
       .signature = "Tensor input, DType dtype",
       .role = Role::View,
       .traits = kDependsOnStrides | kExpandsOrBitcasts,
       .view = view_dtype,
       .draw = draw_dtype_view,
       .torch = {kMethod},
       .paddle = {kByName, kPaddleViews, {}, kNeedsElements | kEagerOnly, "(x, shape_or_dtype)"}},
      {.name = "view_as",
       .signature = "Tensor input, Tensor other",
       .role = Role::View,
       .traits = kDependsOnStrides,
       .view = view_or_reject<other_shape>,
       .draw = draw_reshape_as,
       .torch = {kMethod},
       .paddle = {kByName, kPaddleViews, {}, kNeedsRank | kNeedsElements | kEagerOnly, "(x, other)"}},
      {.name = "reshape",
       .signature = "Tensor input, Ints shape",
       .role = Role::MaybeView,
       .traits = kDependsOnStrides,
       .view = view_if_possible<given_shape>,
       .kernel = copy_reshaped<given_shape>,
       .draw = draw_reshape,
       .torch = {kByName},
       .paddle = {kByName | kBothInPlace, kPaddleViews, {}, kChecked | kNeedsRank, "(x, shape)"}},
      {.name = "reshape_as",
       .signature = "Tensor input, Tensor other",
       .role = Role::MaybeView,
       .traits = kDependsOnStrides,
       .view = view_if_possible<other_shape>,
       .kernel = copy_reshaped<other_shape>,
       .draw = draw_reshape_as,
       .torch = {kMethod}},
      {.name = "flatten",
       .signature = "Tensor input, Dim start_dim=0, Dim end_dim=-1",
       .role = Role::MaybeView,
       .traits = kDependsOnStrides,
       .view = flatten,
       .kernel = copy_reshaped<flattened_shape>,
       .draw = draw_flatten,
       .torch = {kByName},
       .paddle =
           {kByName | kBothInPlace, kPaddleViews, {}, kChecked | kNeedsRank, "(x, start_axis, stop_axis)"}},
      {.name = "ravel",
       .signature = "Tensor input",
       .role = Role::MaybeView,
       .traits = kDependsOnStrides,
       .view = ravel,
       .kernel = copy_reshaped<flat_shape>,
       .torch = {kByName},
       .paddle = {kByName, kPaddleViews, {}, kChecked | kNeedsRank}},
      {.name = "unflatten",
       .signature = "Tensor input, Dim dim, Ints sizes",
       .role = Role::View,
       .view = unflatten,
       .draw =
           [](Draw& draw) {
             if (draw.needs_elements(1) && draw.needs(draw.rank() < 4))
               draw.set(2, factor(draw, draw.shape()[draw.dim(1)]));
           },
       .torch = {kByName, kAnyDType, {}, kNeedsRank},
       .paddle = {kByName, kPaddleViews, {}, kChecked | kNeedsRank, "(x, axis, shape)"}},
      {.name = "squeeze",
       .signature = "Tensor input, Dims dim=None",
       .role = Role::View,
       .view = squeeze,
       .draw =
           [](Draw& draw) {
             if (draw.percent(50)) draw.dim(1);
           },
       .torch = {kByName | kInPlace},
       .paddle = {kByName | kBothInPlace, kPaddleViews, {}, kChecked, "(x, axis)"}},
      {.name = "unsqueeze",
       .signature = "Tensor input, Dim dim",
       .role = Role::View,
       .view = unsqueeze,
       .draw =
           [](Draw& draw) {
             if (draw.needs(draw.rank() < 4))
               draw.set(1, draw.spell(draw.below(draw.rank() + 1), draw.rank() + 1));
           },
       .torch = {kByName | kInPlace},
       .paddle = {kByName | kBothInPlace, kPaddleViews, {}, kChecked, "(x, axis)"}},
      {.name = "resize_",
       .signature = "Tensor input, Ints size",
       .role = Role::Metadata,
       .traits = kDependsOnStrides,
       .view = resize,
       .draw = draw_resize,
       .torch = {kMethod},
       .paddle = {kMethod, kPaddleCopyable, {}, kNeedsElements, "(x, shape)"}},
      {.name = "resize_as_",
       .signature = "Tensor input, Tensor the_template",
       .role = Role::Metadata,
       .traits = kDependsOnStrides,
       .view = resize,
       .draw = draw_resize,
       .torch = {kMethod}},
      {.name = "set_",
       .signature = "Tensor input, Tensor source",
       .role = Role::Metadata,
       .view = set_memory,
       .draw = [](Draw& draw) { draw.set(1, draw.tensor(draw.self().dtype, draw.shape())); },
       .torch = {kMethod}},
  };
}

}  // namespace conform
