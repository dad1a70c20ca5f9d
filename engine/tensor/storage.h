#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/tensor/array.h"
#include "engine/tensor/layout.h"

namespace conform {

// A block of memory. It stores real bytes, so that data written with one layout and dtype can be read with
// any other, and it tracks whether each byte is exact, rounded or unreliable. Every layout passed to it must
// lie inside the block.
class Storage {
 public:
  Storage() = default;
  explicit Storage(std::int64_t bytes) { reset(bytes); }
  void reset(std::int64_t bytes);  // Sets the size and marks every byte as uninitialized.

  std::int64_t bytes() const { return static_cast<std::int64_t>(cells_.size() / 2); }
  std::span<const std::uint8_t> raw() const { return std::span(cells_).first(cells_.size() / 2); }
  void grow(std::int64_t bytes);

  // Throws Undefined for a bool whose byte is neither 0 nor 1.
  void load(const Layout& layout, Array& array) const;
  Array load(const Layout& layout) const {
    Array array;
    load(layout, array);
    return array;
  }

  // `value` must have the layout's dtype and element count. If `only` is not empty, it is a mask of the
  // elements to write.
  void store(const Layout& layout, const Array& value, std::span<const std::uint8_t> only = {});

 private:
  std::vector<std::uint8_t> cells_;  // The data bytes, followed by a tag for each; see storage.cpp.
};

}  // namespace conform
