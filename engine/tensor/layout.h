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

// Whether the elements fill a range of memory without gaps or overlap, in some order of the dimensions.
bool is_dense(const Layout& layout);

// The first byte and one past the last byte that the layout touches; equal if it has no elements.
std::pair<std::int64_t, std::int64_t> byte_span(const Layout& layout);

// Both tests are exact, not conservative. `a` and `b` must refer to the same block of memory.
bool self_overlaps(const Layout& layout);
bool overlaps(const Layout& a, const Layout& b);

// Whether each index has the same address in both layouts. Strides of dimensions of size 1 don't matter.
bool same_elements(const Layout& a, const Layout& b);

// Returns a view that is broadcast to `shape`. Throws Illegal if the shapes are incompatible.
Layout broadcast_to(const Layout& layout, const Dims& shape);

// Returns a view of the same elements with the new shape, or nothing if the reshape would need a copy.
std::optional<Layout> reshaped(const Layout& layout, const Dims& shape);

}  // namespace conform
