#include "engine/ops/geometry.h"

namespace conform {

int dim_of_ranked(const Call& call, int parameter) {
  if (call.layout().rank() == 0) {
    if (call.paddle()) not_modelled("a 0-d operand");
    reject(Precondition::Shape, "a 0-d tensor has no dimension");
  }
  return call.dim(parameter);
}

Dims distinct_dims(Dims dims, int rank) {
  for (int i = 0; i < dims.size(); ++i) {
    dims[i] = wrap_dim(dims[i], rank);
    if (std::count(dims.begin(), dims.begin() + i, dims[i]) > 0)
      reject(Precondition::Index, "dimension {} comes twice", dims[i]);
  }
  return dims;
}

std::int64_t wrap_index(std::int64_t index, std::int64_t size) {
  if (index < -size || index >= size) reject(Precondition::Index, "index {} is outside size {}", index, size);
  return index < 0 ? index + size : index;
}

Layout narrowed(Layout layout, int dim, std::int64_t start, std::int64_t length, std::int64_t step) {
  layout.offset += start * layout.strides[dim];
  layout.shape[dim] = length;
  // The stride of a dimension of size 0 or 1 is never used, but it must not overflow in a long chain of
  // views.
  if (length > 1 || std::abs(layout.strides[dim]) <= kMaxElements) layout.strides[dim] *= step;
  return layout;
}

Layout sliced(const Layout& layout, int dim, const Arg& start, const Arg& stop, std::int64_t step) {
  const std::int64_t size = layout.shape[dim];
  const std::int64_t low = step > 0 ? 0 : -1;
  const auto bound = [&](const Arg& arg, bool at_low) {
    if (!arg.is(Arg::Kind::Int)) return at_low ? low : low + size;
    return std::clamp(arg.integer < 0 ? arg.integer + size : arg.integer, low, low + size);
  };
  const std::int64_t first = bound(start, step > 0);
  const std::int64_t distance = (bound(stop, step < 0) - first) * (step > 0 ? 1 : -1);
  const std::int64_t length = distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1;
  return narrowed(layout, dim, std::max<std::int64_t>(first, 0), length, step);
}

Layout selected(Layout layout, int dim, std::int64_t index) {
  layout.offset += wrap_index(index, layout.shape[dim]) * layout.strides[dim];
  layout.shape.erase(dim);
  layout.strides.erase(dim);
  return layout;
}

void draw_selection(Draw& draw, int parameter) {
  if (!draw.needs_elements(1)) return;
  const std::int64_t size = draw.shape()[draw.dim(parameter)];
  draw.set(parameter + 1, draw.spell(draw.below(size), size));
}

Layout diagonal_of(const Call& call, Layout layout, int parameter) {
  const std::int64_t offset = call.integer(parameter);
  const int row = call.dim(parameter + 1);
  const int column = call.dim(parameter + 2);
  if (row == column) reject(Precondition::Index, "needs two different dimensions");
  const std::int64_t first_row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t first_column = std::max<std::int64_t>(offset, 0);
  const std::int64_t length = std::min(layout.shape[row] - first_row, layout.shape[column] - first_column);
  if (length <= 0 && call.paddle()) not_modelled("an empty diagonal");
  if (length > 0) layout.offset += first_row * layout.strides[row] + first_column * layout.strides[column];
  const std::int64_t stride = layout.strides[row] + layout.strides[column];
  for (const int dim : {std::max(row, column), std::min(row, column)}) {
    layout.shape.erase(dim);
    layout.strides.erase(dim);
  }
  layout.shape.push_back(std::max<std::int64_t>(length, 0));
  layout.strides.push_back(stride);
  return layout;
}

Dims draw_diagonal(Draw& draw, int parameter) {
  if (!draw.needs_elements(2)) return {};
  const auto [row, column] = draw.percent(40) ? draw.dims(parameter + 1, parameter + 2) : std::pair(0, 1);
  Dims shape = draw.shape();
  const std::int64_t offset = draw.percent(50) ? draw.between(1 - shape[row], shape[column] - 1) : 0;
  if (offset != 0) draw.set(parameter, offset);
  shape.push_back(std::min(shape[row] + std::min<std::int64_t>(offset, 0),
                           shape[column] - std::max<std::int64_t>(offset, 0)));
  shape.erase(std::max(row, column));
  shape.erase(std::min(row, column));
  return shape;
}

Layout strided(const Call& call, int parameter, std::int64_t default_offset) {
  Layout view{call.layout().dtype, call.ints(parameter), call.ints(parameter + 1),
              call.given(parameter + 2) ? call.integer(parameter + 2) : default_offset};
  const auto negative = [](std::int64_t value) { return value < 0; };
  if (view.shape.size() != view.strides.size() || view.offset < 0 ||
      std::ranges::any_of(view.strides, negative)) {
    if (call.paddle()) not_modelled("this layout");
    reject(Precondition::Shape, "needs one stride for each size, and none of them or the offset negative");
  }
  check_shape(view.shape);
  return view;
}

Dims draw_strided(Draw& draw, int parameter) {
  std::int64_t room = draw.self().numel() - 1;
  Dims shape;
  Dims strides;
  std::int64_t extent = 1;
  for (int dims = 1 + draw.below(2); dims > 0; --dims) {
    const std::int64_t stride = draw.percent(15) ? draw.below(2) : extent + draw.below(2);
    const std::int64_t size = 1 + draw.below(std::min<std::int64_t>(stride == 0 ? 2 : room / stride, 3) + 1);
    room -= stride * (size - 1);
    extent += stride * (size - 1);
    const int place = draw.below(shape.size() + 1);
    shape.insert(place, size);
    strides.insert(place, stride);
  }
  draw.set(parameter, shape);
  draw.set(parameter + 1, strides);
  if (!draw.paddle() && draw.percent(50)) draw.set(parameter + 2, draw.self().offset + draw.below(room + 1));
  return shape;
}

bool covers(const Layout& whole, const Layout& part) {
  const auto [begin, end] = byte_span(whole);
  if (byte_span(part).first < begin || byte_span(part).second > end) return false;
  if (is_dense(whole)) return true;
  const std::int64_t size = byte_size(whole.dtype);
  std::vector<bool> inside((end - begin) / size);
  for_each_offset(whole.shape, whole.strides, whole.offset - begin / size,
                  [&](std::int64_t at) { inside[at] = true; });
  bool all = true;
  for_each_offset(part.shape, part.strides, part.offset - begin / size,
                  [&](std::int64_t at) { all = all && inside[at]; });
  return all;
}

}  // namespace conform
