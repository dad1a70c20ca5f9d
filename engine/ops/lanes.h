#pragma once

#include <span>

#include "engine/ops/call.h"

namespace conform {

// Splits an array into lanes. A lane is a sequence of elements that a reduction, scan or sort processes
// together, such as one row in `x.sum(dim=1)`.
class Lanes {
 public:
  // `dims` must be non-negative, and an empty list means all dimensions. A 0-d array is one lane.
  Lanes(const Call& call, const Array& array, const Dims& dims);

  std::int64_t count() const { return has_data_ ? numel(outer_) : 0; }
  std::int64_t length() const { return length_; }
  std::span<const Number> operator[](std::int64_t lane) const {
    return std::span(moved_.data).subspan(lane * length_, length_);
  }

  // The shape of a result that has one element for each lane.
  const Dims& reduced_shape(bool keepdim) const { return keepdim ? kept_ : outer_; }

  // These two require a single dimension in `dims`. `make` allocates a result to fill lane by lane, and
  // `restore` permutes that result back to the operand's order of dimensions.
  Array make(const Call& call, DType dtype, std::int64_t length) const;
  Array restore(const Array& lanes) const;

 private:
  Array moved_;
  Dims outer_;
  Dims kept_;
  std::int64_t length_ = 1;
  int dim_ = 0;
  bool has_data_;
};

// Whether a sorts before b; NaN is the largest.
bool sorts_before(Number a, Number b, DType dtype);

}  // namespace conform
