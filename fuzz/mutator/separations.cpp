#include "fuzz/mutator/separations.h"

#include <fmt/core.h>

#include <algorithm>

namespace conform {

std::vector<std::string> separations(const Case& seed, const Case& mutant) {
  struct Size {
    std::string place;
    std::int64_t before = 0;
    std::int64_t after = 0;
  };
  std::vector<Size> sizes;
  for (const Input& input : mutant.inputs) {
    const std::string& name = mutant.names[input.name];
    const auto original =
        std::ranges::find_if(seed.inputs, [&](const Input& other) { return seed.names[other.name] == name; });
    if (original == seed.inputs.end() || original->value.rank() != input.value.rank()) continue;
    for (int dim = 0; dim < input.value.rank(); ++dim)
      sizes.push_back({fmt::format("{}[{}]", name, dim), original->value.shape[dim], input.value.shape[dim]});
  }
  std::vector<std::string> found;
  for (const Size& smaller : sizes) {
    for (const Size& larger : sizes) {
      // A size of 0 or 1 is a special case for most ops, so it doesn't count.
      if (smaller.before == larger.before && 1 < smaller.after && smaller.after < larger.after)
        found.push_back(smaller.place + " < " + larger.place);
    }
  }
  return found;
}

}  // namespace conform
