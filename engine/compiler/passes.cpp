#include "engine/compiler/passes.h"

#include <array>

namespace conform {

std::span<const Pass> pass_table() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {"remove-noops", "replaces a copy, or an identity such as x * 1, by its operand", remove_noops},
      {"merge-common", "computes equal expressions once", merge_common},
      {"remove-dead-code", "removes what no output, input or check needs", remove_dead_code},
      {"fuse-pointwise", "joins pointwise ops into one loop", fuse_pointwise},
      {"reinplace", "computes a result in the buffer of an operand that is not used again", reinplace},
      {"reuse-buffers", "reuses a dead value's buffer for a new value", reuse_buffers},
  });
  return kPasses;
}

}  // namespace conform
