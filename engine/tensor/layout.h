#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "engine/tensor/dims.h"
#include "engine/tensor/dtype.h"

namespace conform {

// Where a tensor's elements lie in a block of memory. Strides and offset count elements of `dtype`;
// strides may be zero or, in the paddle dialect, negative.
struct Layout {
  DType dtype = DType::Float32;
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;

  int rank() const { return shape.size(); }
  std::int64_t numel() const { return conform::numel(shape); }
  bool operator==(const Layout&) const = default;
};

Layout contiguous_layout(DType dtype, const Dims& shape);
bool is_contiguous(const Layout& layout);

// The elements fill one run of memory, each once, in some order of the dimensions.
bool is_dense(const Layout& layout);

// The first byte and one past the last byte that the layout touches; equal if it has no elements.
std::pair<std::int64_t, std::int64_t> byte_span(const Layout& layout);

// Exact answers, for layouts of the same block of memory.
bool self_overlaps(const Layout& layout);
bool overlaps(const Layout& a, const Layout& b);

// Element for element the same memory. Strides of dimensions of size 1 don't matter.
bool same_elements(const Layout& a, const Layout& b);

// The same elements under a shape that they broadcast to, or throws Illegal.
Layout broadcast_to(const Layout& layout, const Dims& shape);

// The same elements, in the same order, under `shape`, if strides can say that.
std::optional<Layout> reshaped(const Layout& layout, const Dims& shape);

}  // namespace conform
