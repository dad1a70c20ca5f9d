#include "engine/tensor/layout.h"

#include <fmt/core.h>

#include <cstdlib>
#include <vector>

#include "engine/tensor/errors.h"

namespace conform {
namespace {

// How the dimensions fit into each other when they are sorted by stride. Each stride may equal the extent of
// the smaller dimensions (Dense), exceed it (Gapped) or fall inside it (Interleaved).
enum class Nesting : std::uint8_t { Dense, Gapped, Interleaved };

Nesting nesting(const Layout& layout) {
  Dims order;
  for (int dim = 0; dim < layout.rank(); ++dim) {
    if (layout.shape[dim] == 0) return Nesting::Dense;
    if (layout.shape[dim] == 1) continue;
    int place = 0;
    while (place < order.size() &&
           std::abs(layout.strides[static_cast<int>(order[place])]) < std::abs(layout.strides[dim])) {
      ++place;
    }
    order.insert(place, dim);
  }
  Nesting result = Nesting::Dense;
  std::int64_t extent = 1;
  for (std::int64_t dim : order) {
    const std::int64_t stride = std::abs(layout.strides[static_cast<int>(dim)]);
    if (stride < extent) return Nesting::Interleaved;
    if (stride > extent) result = Nesting::Gapped;
    extent += stride * (layout.shape[static_cast<int>(dim)] - 1);
  }
  return result;
}

}  // namespace

Layout contiguous_layout(DType dtype, const Dims& shape) {
  return {dtype, shape, contiguous_strides(shape), 0};
}

bool is_contiguous(const Layout& layout) {
  std::int64_t stride = 1;
  for (int i = layout.rank() - 1; i >= 0; --i) {
    if (layout.shape[i] != 1 && layout.strides[i] != stride) return layout.numel() == 0;
    stride *= layout.shape[i];
  }
  return true;
}

bool is_dense(const Layout& layout) { return is_contiguous(layout) || nesting(layout) == Nesting::Dense; }

std::pair<std::int64_t, std::int64_t> byte_span(const Layout& layout) {
  const std::int64_t size = byte_size(layout.dtype);
  std::int64_t first = layout.offset;
  std::int64_t last = layout.offset;
  for (int i = 0; i < layout.rank(); ++i) {
    if (layout.shape[i] == 0) return {layout.offset * size, layout.offset * size};
    (layout.strides[i] < 0 ? first : last) += layout.strides[i] * (layout.shape[i] - 1);
  }
  return {first * size, (last + 1) * size};
}

bool self_overlaps(const Layout& layout) {
  if (is_contiguous(layout) || nesting(layout) != Nesting::Interleaved) return false;
  const auto [begin, end] = byte_span(layout);
  const std::int64_t size = byte_size(layout.dtype);
  std::vector<std::uint8_t> seen((end - begin) / size);
  bool twice = false;
  for_each_offset(layout.shape, layout.strides, layout.offset - begin / size, [&](std::int64_t at) {
    twice |= seen[at] != 0;
    seen[at] = 1;
  });
  return twice;
}

bool overlaps(const Layout& a, const Layout& b) {
  const auto a_span = byte_span(a);
  const auto b_span = byte_span(b);
  const std::int64_t begin = std::max(a_span.first, b_span.first);
  const std::int64_t end = std::min(a_span.second, b_span.second);
  if (begin >= end) return false;
  if (is_contiguous(a) && is_contiguous(b)) return true;

  // Elements are aligned to their size, so the larger size is a fine enough grid.
  const std::int64_t grid = std::max(byte_size(a.dtype), byte_size(b.dtype));
  const std::int64_t first = begin / grid;
  std::vector<std::uint8_t> marks((end - 1) / grid - first + 1);
  bool shared = false;
  for (const Layout* layout : {&a, &b}) {
    const int shift = __builtin_ctzll(grid / byte_size(layout->dtype));
    for_each_offset(layout->shape, layout->strides, layout->offset, [&](std::int64_t at) {
      const auto cell = static_cast<std::size_t>((at >> shift) - first);
      if (cell >= marks.size()) return;
      if (layout == &b) shared |= marks[cell] != 0 || &a == &b;
      if (layout == &a) marks[cell] = 1;
    });
  }
  return shared;
}

bool same_elements(const Layout& a, const Layout& b) {
  if (a.dtype != b.dtype || a.shape != b.shape || a.offset != b.offset) return false;
  for (int i = 0; i < a.rank(); ++i) {
    if (a.shape[i] > 1 && a.strides[i] != b.strides[i]) return false;
  }
  return true;
}

Layout broadcast_to(const Layout& layout, const Dims& shape) {
  if (!broadcasts_to(layout.shape, shape)) {
    throw Illegal(Precondition::Shape,
                  fmt::format("shape {} doesn't broadcast to {}", to_string(layout.shape), to_string(shape)));
  }
  Layout result{layout.dtype, shape, shape, layout.offset};
  const int lead = shape.size() - layout.rank();
  for (int i = 0; i < shape.size(); ++i) {
    result.strides[i] = i >= lead && layout.shape[i - lead] == shape[i] ? layout.strides[i - lead] : 0;
  }
  return result;
}

std::optional<Layout> reshaped(const Layout& layout, const Dims& shape) {
  Layout result{layout.dtype, shape, contiguous_strides(shape), layout.offset};
  if (is_contiguous(layout)) return result;

  // Working from the last dimension, merge old dimensions that are contiguous with each other into a run of
  // equally spaced elements. A view exists only if the new dimensions divide each run exactly.
  int old_dim = layout.rank() - 1;
  std::int64_t left = 1;
  std::int64_t stride = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (left == 1 && shape[dim] > 1) {
      while (layout.shape[old_dim] == 1) --old_dim;
      stride = layout.strides[old_dim];
      while (old_dim >= 0 && (layout.shape[old_dim] == 1 || layout.strides[old_dim] == stride * left)) {
        left *= layout.shape[old_dim--];
      }
    }
    if (left % shape[dim] != 0) return std::nullopt;
    result.strides[dim] = stride;
    stride *= shape[dim];
    left /= shape[dim];
  }
  return result;
}

}  // namespace conform
