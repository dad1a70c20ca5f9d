#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace conform {

inline constexpr int kMaxRank = 12;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 21;
inline constexpr std::int64_t kMaxTotalElements =
    4 * kMaxElements;  // Of a case, so that none exhausts memory.

// Sizes, strides or an index. Held inline, because the generator makes millions of them a second.
// Growing past kMaxRank throws TooLarge.
class Dims {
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

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int i) { return values_[i]; }
  std::int64_t operator[](int i) const { return values_[i]; }
  std::int64_t& back() { return values_[size_ - 1]; }
  std::int64_t back() const { return values_[size_ - 1]; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return begin() + size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size_; }

  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) refuse_rank();
    values_[size_++] = value;
  }
  void insert(int position, std::int64_t value) {
    push_back(value);
    for (int i = size_ - 1; i > position; --i) std::swap(values_[i], values_[i - 1]);
  }
  void erase(int position) {
    for (int i = position + 1; i < size_; ++i) values_[i - 1] = values_[i];
    --size_;
  }
  bool operator==(const Dims& other) const {
    if (size_ != other.size_) return false;
    for (int i = 0; i < size_; ++i) {
      if (values_[i] != other.values_[i]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void refuse_rank();
  std::array<std::int64_t, kMaxRank> values_;
  int size_ = 0;
};

// For a shape that has passed check_shape.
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

// A dimension counted from the front. Rank 0 accepts 0 and -1, as the frameworks do. Throws Illegal.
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
