#include "oracle/reducer/pass.h"

#include <algorithm>
#include <array>

namespace conform::reducer {

std::span<const Pass> pass_table() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {.name = "pairs", .propose = pairs, .in_removal_phase = true},
      {.name = "lengths",
       .propose = lengths,
       .success_rate = 0.3,
       .in_removal_phase = true,
       .changes_shapes = true},
      {.name = "constructs", .propose = constructs, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "gradients", .propose = gradients, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "blocks", .propose = blocks, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "statements", .propose = statements, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "outputs", .propose = outputs, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "options", .propose = options, .success_rate = 0.8, .in_removal_phase = true},
      {.name = "calls", .propose = calls, .success_rate = 0.5, .in_removal_phase = true},
      {.name = "numbers", .propose = numbers, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "value_to_input", .propose = value_to_input, .success_rate = 0.2, .in_removal_phase = true},
      {.name = "bypass",
       .propose = bypass,
       .success_rate = 0.2,
       .in_removal_phase = true,
       .changes_shapes = true},
      {.name = "pure_forms", .propose = pure_forms, .success_rate = 0.05, .in_removal_phase = true},
      {.name = "simpler_ops", .propose = simpler_ops, .success_rate = 0.3, .in_removal_phase = true},
      {.name = "custom_ops", .propose = custom_ops, .success_rate = 0.4, .in_removal_phase = true},
      {.name = "dtypes", .propose = dtypes, .success_rate = 0.45, .in_removal_phase = true},
      {.name = "inputs", .propose = inputs, .success_rate = 0.6},
      {.name = "values", .propose = values, .success_rate = 0.85},
      {.name = "ranks", .propose = ranks, .success_rate = 0.5, .changes_shapes = true},
      {.name = "sizes", .propose = sizes, .success_rate = 0.3, .changes_shapes = true},
      {.name = "arguments", .propose = arguments, .success_rate = 0.6},
      {.name = "names", .propose = names, .success_rate = 0.99},
  });
  return kPasses;
}

std::size_t first_simplifying_pass() { return std::ranges::count_if(pass_table(), &Pass::in_removal_phase); }

}  // namespace conform::reducer
