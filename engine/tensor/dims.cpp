#include "engine/tensor/dims.h"

#include <fmt/core.h>

#include "engine/tensor/errors.h"

namespace conform {

void Dims::refuse_rank() {
  throw TooLarge(fmt::format("the shape is past the limit of {} dimensions", kMaxRank));
}

void check_shape(const Dims& shape) {
  // Sizes of 0 count as 1, so that no stride of an empty tensor overflows either.
  std::int64_t count = 1;
  for (std::int64_t size : shape) {
    if (size < 0) throw Illegal(Precondition::Shape, fmt::format("negative size in {}", to_string(shape)));
    if (size > kMaxElements || (count *= std::max<std::int64_t>(size, 1)) > kMaxElements) {
      throw TooLarge(
          fmt::format("shape {} is past the limit of {} elements", to_string(shape), kMaxElements));
    }
  }
}

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (int i = 0; i < dims.size(); ++i) text += (i == 0 ? "" : ", ") + std::to_string(dims[i]);
  return text + "]";
}

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; --i) {
    strides[i] = stride;
    stride *= std::max<std::int64_t>(shape[i], 1);
  }
  return strides;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  const int lead = shape.size() - shorter.size();
  for (int i = 0; i < shorter.size(); ++i) {
    std::int64_t& size = shape[lead + i];
    if (size == 1) {
      size = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != size) {
      throw Illegal(Precondition::Shape,
                    fmt::format("shapes {} and {} don't broadcast", to_string(a), to_string(b)));
    }
  }
  return shape;
}

bool broadcasts_to(const Dims& from, const Dims& to) {
  const int lead = to.size() - from.size();
  if (lead < 0) return false;
  for (int i = 0; i < from.size(); ++i) {
    if (from[i] != 1 && from[i] != to[lead + i]) return false;
  }
  return true;
}

int wrap_dim(std::int64_t dim, int rank) {
  const int count = std::max(rank, 1);
  if (dim < -count || dim >= count) {
    throw Illegal(Precondition::Index,
                  fmt::format("dimension {} is not in [{}, {}]", dim, -count, count - 1));
  }
  return static_cast<int>(dim < 0 ? dim + count : dim);
}

}  // namespace conform
