// Lowers the rank of inputs, but not below 1, because 0-d tensors follow special rules.

#include <algorithm>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

// Dimensions count from the back, as they do in broadcasting.
void drop_dimension(Array& array, int from_back) {
  const int dim = array.rank() - 1 - from_back;
  if (dim < 0 || array.rank() < 2) return;
  Dims shape = array.shape;
  shape[dim] = 1;
  array = cropped(array, shape);
  array.shape.erase(dim);
}

void flatten(Array& array) {
  if (array.rank() > 1) array.shape = {array.numel()};
}

}  // namespace

Edits ranks(const Draft& draft, const Analysis& /*analysis*/) {
  const std::vector<Input>& inputs = draft.program.inputs;
  int highest = 0;
  for (const Input& input : inputs) highest = std::max(highest, input.value.rank());
  if (highest < 2) return {};

  Edits edits = {[](Draft& next) {
    for (Input& input : next.program.inputs) flatten(input.value);
  }};
  for (int dim = highest - 1; dim >= 0; --dim) {
    edits.emplace_back([dim](Draft& next) {
      for (Input& input : next.program.inputs) drop_dimension(input.value, dim);
    });
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (int dim = inputs[i].value.rank() - 1; dim >= 0; --dim) {
      edits.emplace_back([i, dim](Draft& next) { drop_dimension(next.program.inputs[i].value, dim); });
    }
  }
  return edits;
}

}  // namespace conform::reducer
