#include "engine/compiler/graph.h"

namespace conform {

bool fills(const Layout& layout, std::int64_t bytes) {
  return layout.numel() * byte_size(layout.dtype) == bytes && is_dense(layout);
}

bool fits(const Layout& layout, std::int64_t bytes) {
  const auto [first, end] = byte_span(layout);
  return first == end || (first >= 0 && end <= bytes);
}

bool races(const Layout& loaded, const Layout& stored) {
  return !(loaded.shape == stored.shape && same_elements(loaded, stored)) && overlaps(loaded, stored);
}

}  // namespace conform
