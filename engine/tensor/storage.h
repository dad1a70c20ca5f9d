#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/tensor/array.h"
#include "engine/tensor/layout.h"

namespace conform {

// A block of memory: real bytes, so that any layout and dtype can read what any other wrote, and
// beside each byte how doubtful it is. Layouts must lie inside it.
class Storage {
 public:
  Storage() = default;
  explicit Storage(std::int64_t bytes) { reset(bytes); }
  void reset(std::int64_t bytes);  // Uninitialized, and known to be.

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

  // `value` has the layout's dtype and element count. A non-empty `only` says which elements to write.
  void store(const Layout& layout, const Array& value, std::span<const std::uint8_t> only = {});

 private:
  std::vector<std::uint8_t> cells_;  // The bytes, then a note on each; see storage.cpp.
};

}  // namespace conform
