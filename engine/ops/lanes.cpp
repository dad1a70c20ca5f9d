#include "engine/ops/lanes.h"

#include <cmath>

namespace conform {

Lanes::Lanes(const Call& call, const Array& array, const Dims& dims)
    : kept_(array.shape), has_data_(call.has_data()) {
  const Dims strides = contiguous_strides(array.shape);
  Dims moved_shape;
  Dims moved_strides;
  for (const bool inner : {false, true}) {
    for (int dim = 0; dim < array.rank(); ++dim) {
      if (inner != (dims.empty() || std::ranges::count(dims, dim) > 0)) continue;
      moved_shape.push_back(array.shape[dim]);
      moved_strides.push_back(strides[dim]);
      if (inner) {
        length_ *= std::exchange(kept_[dim], 1);
        dim_ = dim;
      } else {
        outer_.push_back(array.shape[dim]);
      }
    }
  }
  moved_ = gather(array, moved_shape, moved_strides);
}

Array Lanes::make(const Call& call, DType dtype, std::int64_t length) const {
  Dims shape = outer_;
  if (!kept_.empty()) shape.push_back(length);
  return call.make(dtype, shape);
}

Array Lanes::restore(const Array& lanes) const {
  Dims shape = lanes.shape;
  Dims strides = contiguous_strides(shape);
  if (shape.empty()) return lanes;
  std::rotate(shape.begin() + dim_, shape.end() - 1, shape.end());
  std::rotate(strides.begin() + dim_, strides.end() - 1, strides.end());
  return gather(lanes, shape, strides);
}

bool sorts_before(Number a, Number b, DType dtype) {
  if (is_integral(dtype)) return a.integer() < b.integer();
  return a.real() < b.real() || (std::isnan(b.real()) && !std::isnan(a.real()));
}

}  // namespace conform
