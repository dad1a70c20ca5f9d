#pragma once

#include <span>

#include "engine/ops/call.h"

namespace conform {

// An array cut into lanes: the runs of elements that a reduction, scan or sort works along.
class Lanes {
 public:
  // `dims` are counted from the front; none means all. A 0-d array is one lane.
  Lanes(const Call& call, const Array& array, const Dims& dims);

  std::int64_t count() const { return has_data_ ? numel(outer_) : 0; }
  std::int64_t length() const { return length_; }
  std::span<const Number> operator[](std::int64_t lane) const {
    return std::span(moved_.data).subspan(lane * length_, length_);
  }

  // The shape of one result for each lane.
  const Dims& reduced_shape(bool keepdim) const { return keepdim ? kept_ : outer_; }

  // For lanes along one dimension: an array to fill lane after lane, and that array in the operand's order.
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
