#include "oracle/verdict/gradients.h"

namespace conform {

std::vector<Difference> compare_gradients(const Execution& execution, Noise& noise) {
  std::vector<Difference> differences;
  for (const auto& entry : execution.eager.gradients) {
    const int input = entry.first;
    const Array& eager = entry.second;
    const Observed tensor = Observed::gradient(input);
    if (!execution.compiled.has(tensor)) continue;
    const Array& compiled = execution.compiled.at(tensor);
    const Array* spread = execution.spreads.contains(input) ? &execution.spreads.at(input) : nullptr;
    if (eager.dtype != compiled.dtype || eager.shape != compiled.shape ||
        (!may_be_drawn(noise.program(), execution, tensor) && eager.data != compiled.data &&
         noise.first_wrong_gradient(eager, compiled, spread)))
      differences.push_back({.kind = Kind::Gradient, .tensor = tensor});
  }
  return differences;
}

std::vector<Difference> compare_autograd(const Execution& execution) {
  std::vector<Difference> differences;
  for (const Observed tensor : execution.eager.tensors()) {
    if (execution.eager.autograd_of(tensor) != execution.compiled.autograd_of(tensor))
      differences.push_back({.kind = Kind::Gradient, .tensor = tensor});
  }
  return differences;
}

}  // namespace conform
