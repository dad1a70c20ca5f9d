// Removes compiler options: all of them, then each half, and so on down to each single one.

#include "oracle/reducer/pass.h"

namespace conform::reducer {

Edits options(const Draft& draft, const Analysis& /*analysis*/) {
  const std::ptrdiff_t count = std::ssize(draft.program.options);
  Edits edits;
  for (std::ptrdiff_t size = count; size > 0; size = size == 1 ? 0 : (size + 1) / 2) {
    for (std::ptrdiff_t first = 0; first < count; first += size) {
      edits.emplace_back([first, last = std::min(first + size, count)](Draft& next) {
        Options& kept = next.program.options;
        kept.erase(std::next(kept.begin(), first), std::next(kept.begin(), last));
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
