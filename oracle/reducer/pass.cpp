#include "oracle/reducer/pass.h"

#include <algorithm>
#include <array>

namespace conform::reducer {

std::span<const Pass> pass_table() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {.name = "pairs", .propose = pairs, .cuts = true},
      {.name = "gradients", .propose = gradients, .chance = 0.4, .cuts = true},
      {.name = "blocks", .propose = blocks, .chance = 0.4, .cuts = true},
      {.name = "statements", .propose = statements, .chance = 0.4, .cuts = true},
      {.name = "outputs", .propose = outputs, .chance = 0.4, .cuts = true},
      {.name = "options", .propose = options, .chance = 0.8, .cuts = true},
      {.name = "calls", .propose = calls, .chance = 0.5, .cuts = true},
      {.name = "numbers", .propose = numbers, .chance = 0.4, .cuts = true},
      {.name = "value_to_input", .propose = value_to_input, .chance = 0.2, .cuts = true},
      {.name = "bypass", .propose = bypass, .chance = 0.2, .cuts = true, .reshapes = true},
      {.name = "pure_forms", .propose = pure_forms, .chance = 0.05, .cuts = true},
      {.name = "simpler_ops", .propose = simpler_ops, .chance = 0.3, .cuts = true},
      {.name = "custom_ops", .propose = custom_ops, .chance = 0.4, .cuts = true},
      {.name = "dtypes", .propose = dtypes, .chance = 0.45, .cuts = true},
      {.name = "inputs", .propose = inputs, .chance = 0.6},
      {.name = "values", .propose = values, .chance = 0.85},
      {.name = "ranks", .propose = ranks, .chance = 0.5, .reshapes = true},
      {.name = "sizes", .propose = sizes, .chance = 0.3, .reshapes = true},
      {.name = "arguments", .propose = arguments, .chance = 0.6},
      {.name = "names", .propose = names, .chance = 0.99},
  });
  return kPasses;
}

std::size_t first_polishing_pass() { return std::ranges::count_if(pass_table(), &Pass::cuts); }

}  // namespace conform::reducer
