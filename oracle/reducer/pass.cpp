#include "oracle/reducer/pass.h"

#include <algorithm>
#include <array>

namespace conform::reducer {

std::span<const Pass> pass_table() {
  static constexpr auto kPasses = std::to_array<Pass>({
      {.name = "statements", .propose = statements, .cuts = true},
      {.name = "outputs", .propose = outputs, .cuts = true},
      {.name = "calls", .propose = calls, .cuts = true},
      {.name = "value_to_input", .propose = value_to_input, .cuts = true},
      {.name = "bypass", .propose = bypass, .cuts = true, .reshapes = true},
      {.name = "pure_forms", .propose = pure_forms, .cuts = true},
      {.name = "simpler_ops", .propose = simpler_ops, .cuts = true},
      {.name = "dtypes", .propose = dtypes, .cuts = true},
      {.name = "inputs", .propose = inputs},
      {.name = "values", .propose = values},
      {.name = "ranks", .propose = ranks, .reshapes = true},
      {.name = "sizes", .propose = sizes, .reshapes = true},
      {.name = "arguments", .propose = arguments},
      {.name = "names", .propose = names},
  });
  return kPasses;
}

std::size_t first_polishing_pass() { return std::ranges::count_if(pass_table(), &Pass::cuts); }

}  // namespace conform::reducer
