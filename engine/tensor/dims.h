#pragma once

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "engine/support/limits.h"

namespace conform {

// A list of sizes, strides or indices. It is stored inline, because the generator makes millions of them a
// second. Growing it beyond kMaxRank throws TooLarge.
class Dims : boost::container::static_vector<std::int64_t, kMaxRank> {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) {
    for (std::int64_t value : values) push_back(value);
  }
  static Dims filled(int count, std::int64_t value) {
    Dims dims;
    for (int i = 0; i < count; ++i) dims.push_back(value);
    return dims;
  }

  using static_vector::empty;
  int size() const { return static_cast<int>(static_vector::size()); }
  std::int64_t& operator[](int i) { return data()[i]; }
  std::int64_t operator[](int i) const { return data()[i]; }
  std::int64_t& back() { return data()[size() - 1]; }
  std::int64_t back() const { return data()[size() - 1]; }
  std::int64_t* begin() { return data(); }
  std::int64_t* end() { return data() + size(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + size(); }

  void push_back(std::int64_t value) {
    if (size() == kMaxRank) refuse_rank();
    static_vector::push_back(value);
  }
  void insert(int position, std::int64_t value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(int position) { static_vector::erase(nth(position)); }
  bool operator==(const Dims& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  [[noreturn]] static void refuse_rank();
};

// The shape must have passed check_shape.
inline std::int64_t numel(const Dims& shape) {
  std::int64_t count = 1;
  for (std::int64_t size : shape) count *= size;
  return count;
}

// Throws Illegal for a negative size and TooLarge past kMaxElements.
void check_shape(const Dims& shape);

// "[2, 3]"
std::string to_string(const Dims& dims);

Dims contiguous_strides(const Dims& shape);

// Throws Illegal if the shapes don't broadcast.
Dims broadcast_shapes(const Dims& a, const Dims& b);
bool broadcasts_to(const Dims& from, const Dims& to);

// Converts a possibly negative dimension to a non-negative one, or throws Illegal if it is out of range. Rank
// 0 accepts 0 and -1, as the frameworks do.
int wrap_dim(std::int64_t dim, int rank);

// Calls visit(offset + sum of index * strides) for every index of `shape`, in row-major order.
template <class Visit>
void for_each_offset(const Dims& shape, const Dims& strides, std::int64_t offset, Visit visit) {
  const int last = shape.size() - 1;
  if (last < 0) return visit(offset);
  std::int64_t total = 1;
  bool contiguous = true;
  for (int dim = last; dim >= 0; --dim) {
    contiguous &= strides[dim] == total;
    total *= shape[dim];
  }
  if (contiguous || total == 0) {
    for (std::int64_t i = 0; i < total; ++i) visit(offset + i);
    return;
  }
  std::array<std::int64_t, kMaxRank> index{};
  const std::int64_t count = shape[last];
  const std::int64_t step = strides[last];
  while (true) {
    for (std::int64_t i = 0; i < count; ++i) visit(offset + i * step);
    int dim = last - 1;
    for (; dim >= 0; --dim) {
      offset += strides[dim];
      if (++index[dim] < shape[dim]) break;
      offset -= strides[dim] * shape[dim];
      index[dim] = 0;
    }
    if (dim < 0) return;
  }
}

}  // namespace conform
