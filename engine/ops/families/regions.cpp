#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"
#include "engine/ops/positions.h"

// Ops that replace a regular part of a tensor.
namespace conform {
namespace {

void replace(Call& call, const Layout& part) {
  const Layout& source = call.layout(1);
  if (source.dtype != part.dtype && is_complex(source.dtype)) not_modelled("this mix of dtypes");
  if (source.shape != part.shape) {
    if (call.paddle()) not_modelled("a source of another shape");
    reject(Precondition::Shape, "the source has shape {}, not {}", to_string(source.shape),
           to_string(part.shape));
  }
  // PyTorch's result keeps the operand's strides unless it detects self-overlap, and that check misses some
  // cases.
  if (self_overlaps(call.layout())) not_modelled("an operand that overlaps itself");
  give_replaced(call, positions_of(call, part), cast(call.array(1), part.dtype));
}

void slice_scatter(Call& call) {
  // Paddle writes outside the slice, or crashes.
  if (call.paddle() && call.integer(2) < 0)
    throw Undefined("a negative axis, which eager mode does not check");
  const int dim = dim_of_ranked(call, 2);
  if (call.integer(5) <= 0) {
    if (call.paddle()) not_modelled("a step below 1");
    reject(Precondition::Index, "a step of {}", call.integer(5));
  }
  if (call.paddle() && (!call.given(3) || !call.given(4) || call.integer(4) > call.layout().shape[dim])) {
    not_modelled("an open bound");
  }
  replace(call, sliced(dense_layout(call), dim, call.arg(3), call.arg(4), call.integer(5)));
}

void draw_slice_scatter(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  Dims shape = draw.shape();
  const int dim = draw.dim(2);
  if (draw.paddle() || !draw.no_op()) {
    const std::int64_t start = draw.below(shape[dim]);
    const std::int64_t end = draw.between(start + 1, shape[dim]);
    const std::int64_t step = draw.percent(25) ? 2 : 1;
    draw.set(3, start);
    draw.set(4, end);
    if (step > 1) draw.set(5, step);
    shape[dim] = (end - start + step - 1) / step;
  }
  draw.set(1, draw.tensor(draw.self().dtype, shape));
}

void select_scatter(Call& call) {
  const int dim = dim_of_ranked(call, 2);
  replace(call, selected(dense_layout(call), dim,
                         checked_index(call, call.integer(3), call.layout().shape[dim], true)));
}

void draw_select_scatter(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  draw_selection(draw, 2);
  Dims shape = draw.shape();
  shape.erase(wrap_dim(draw.statement().args[2].integer, draw.rank()));
  draw.set(1, draw.tensor(draw.self().dtype, shape));
}

void as_strided_scatter(Call& call) {
  const Layout part = strided(call, 2, 0);
  const TensorInfo& info = call.info(call.arg(0));
  if (!is_contiguous(info.layout) || info.layout.offset != 0 || !covers(dense_layout(call), part)) {
    throw Undefined("as_strided outside its operand");
  }
  if (info.intermediate && info.layout.rank() > 1)
    throw Undefined("as_strided on an intermediate whose layout the compiler may choose");
  replace(call, part);
}

void draw_as_strided_scatter(Draw& draw) {
  if (draw.needs_elements(1) && draw.needs(is_contiguous(draw.self()) && draw.self().offset == 0 &&
                                           (draw.rank() == 1 || !draw.subject().intermediate))) {
    draw.set(1, draw.tensor(draw.self().dtype, draw_strided(draw, 2)));
  }
}

void fill_diagonal(Call& call) {
  const Dims& shape = call.layout().shape;
  if (shape.size() < 2) reject(Precondition::Shape, "needs 2 dimensions or more");
  if (shape.size() > 2) not_modelled("more than 2 dimensions");
  const Positions positions =
      positions_of(call, {call.layout().dtype, {std::min(shape[0], shape[1])}, {shape[1] + 1}});
  give_replaced(call, positions, call.operand(call.arg(1), call.layout().dtype, positions.shape));
}

template <bool Lower>
void triangle(Call& call) {
  Array value = call.array();
  if (value.rank() < 2) reject(Precondition::Shape, "needs 2 dimensions or more");
  const std::int64_t columns = value.shape.back();
  const std::int64_t rows = value.shape[value.rank() - 2];
  for (std::int64_t i = 0; i < std::ssize(value.data); ++i) {
    const std::int64_t above = i % columns - i / columns % rows;
    if (Lower ? above > call.integer(1) : above < call.integer(1)) value.data[i] = {};
  }
  call.give(std::move(value));
}

void draw_triangle(Draw& draw) {
  if (draw.needs(draw.rank() >= 2) && draw.percent(50)) draw.set(1, draw.between(-2, 2));
}

}  // namespace

std::vector<Op> region_ops() {
  constexpr Variant kTorch = {kByName, kAnyDType, {}, kNeedsElements};
  constexpr std::string_view kDiagonal = "Tensor input, Tensor src, Int offset=0, Dim dim1=0, Dim dim2=1";
  constexpr Variant kPaddleTriangle = {
      kEveryForm | kInPlaceFunction, kPaddleCopyable, {}, kNeedsElements, "(x, diagonal)"};
  const auto diagonal = [](Call& call) {
    if (call.paddle() && call.layout(1).dtype != call.layout().dtype)
      not_modelled("a source of another dtype, whose bits Paddle copies,");
    replace(call, diagonal_of(call, dense_layout(call), 2));
  };
  const auto draw_source = [](Draw& draw) {
    draw.set(1, draw.tensor(draw.self().dtype, draw_diagonal(draw, 2)));
  };
  return {
      {.name = "slice_scatter",
       .signature = "Tensor input, Tensor src, Dim dim=0, Int start=None, Int end=None, Int step=1",
       .kernel = slice_scatter,
       .draw = draw_slice_scatter,
       .torch = kTorch,
       .paddle = {kByName,
                  kPaddleCopyable,
                  {},
                  kNeedsElements,
                  "=paddle.slice_scatter({input}, {src}, [{dim}], [{start}], [{end}], [{step}])"}},
      {.name = "select_scatter",
       .signature = "Tensor input, Tensor src, Dim dim, Int index",
       .kernel = select_scatter,
       .draw = draw_select_scatter,
       .torch = kTorch,
       .paddle = {kByName, kPaddleCopyable, {}, kNeedsElements, "(x, values, axis, index)"}},
      {.name = "diagonal_scatter",
       .signature = kDiagonal,
       .kernel = diagonal,
       .draw = draw_source,
       .torch = kTorch,
       .paddle =
           {kByName, kPaddleCopyable, {}, kNeedsElements | kMadeOfViews, "(x, y, offset, axis1, axis2)"}},
      {.name = "as_strided_scatter",
       .signature = "Tensor input, Tensor src, Ints size, Ints stride, Int storage_offset=None",
       .kernel = as_strided_scatter,
       .draw = draw_as_strided_scatter,
       .torch = kTorch},
      {.name = "fill_diagonal_tensor",
       .signature = kDiagonal,
       .kernel = diagonal,
       .draw = draw_source,
       .paddle = {kMethod | kInPlace,
                  kPaddleCopyable,
                  {},
                  kNeedsElements | kEagerOnly,
                  "(x, y, offset, dim1, dim2)"}},
      {.name = "fill_diagonal_",
       .signature = "Tensor input, Scalar fill_value",
       .role = Role::Write,
       .kernel = fill_diagonal,
       .draw =
           [](Draw& draw) {
             if (draw.needs(draw.rank() == 2)) draw.set(1, draw.scalar(draw.self().dtype));
           },
       .torch = {kMethod, kAnyDType, {}, kNeedsElements},
       .paddle = {kMethod, kWide, {}, kNeedsElements | kEagerOnly, "(x, value)"}},
      {.name = "tril",
       .signature = "Tensor input, Int diagonal=0",
       .kernel = triangle<true>,
       .draw = draw_triangle,
       .torch = {kEveryForm},
       .paddle = kPaddleTriangle},
      {.name = "triu",
       .signature = "Tensor input, Int diagonal=0",
       .kernel = triangle<false>,
       .draw = draw_triangle,
       .torch = {kEveryForm},
       .paddle = kPaddleTriangle},
  };
}

}  // namespace conform
