#include "engine/eager/trace.h"

#include <algorithm>

namespace conform {
namespace {

template <class Visit>
void for_each_byte(const Access& access, Visit visit) {
  const Layout& layout = access.info.layout;
  const std::int64_t size = byte_size(layout.dtype);
  std::size_t element = 0;
  for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
    if (!access.touched.empty() && access.touched[element++] == 0) return;
    for (std::int64_t byte = 0; byte < size; ++byte) visit(static_cast<std::size_t>(at * size + byte));
  });
}

}  // namespace

std::vector<int> writers(const Trace& trace, const Access& access, int before) {
  // The bytes whose writer is still to be found.
  std::vector<std::uint8_t> pending(access.info.memory_bytes);
  for_each_byte(access, [&](std::size_t byte) { pending[byte] = 1; });
  auto remaining = std::ranges::count(pending, 1);

  std::vector<int> found;
  for (int index = before - 1; index >= 0 && remaining > 0; --index) {
    const Step& step = trace.steps[index];
    bool wrote = false;
    const auto resolve = [&](const Access& write) {
      if (write.info.memory != access.info.memory) return;
      for_each_byte(write, [&](std::size_t byte) {
        if (byte >= pending.size() || pending[byte] == 0) return;
        pending[byte] = 0;
        --remaining;
        wrote = true;
      });
    };
    for (const Access& write : step.writes) resolve(write);
    for (const Product& product : step.products) {
      if (product.kind == Effect::Kind::Fresh || product.kind == Effect::Kind::Rebind)
        resolve({product.name, product.info});
    }
    if (wrote) found.push_back(index);
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace conform
