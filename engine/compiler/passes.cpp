#include "engine/compiler/passes.h"

#include <array>

namespace conform {

std::span<const Pass> pass_table() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"remove-noops", "uses an operand in place of a copy of it, or of it times one", remove_noops},
      {"merge-common", "computes equal expressions once", merge_common},
      {"remove-dead-code", "removes what no output, input or check needs", remove_dead_code},
      {"fuse-pointwise", "joins pointwise ops into one loop", fuse_pointwise},
      {"reinplace", "computes a result in the buffer of an operand that dies there", reinplace},
      {"reuse-buffers", "gives a new value the buffer of a dead one", reuse_buffers},
  });
  return kPasses;
}

}  // namespace conform
