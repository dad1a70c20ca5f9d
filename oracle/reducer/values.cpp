// Gives inputs data that a reader can follow: 1, 2, 3 and so on, or for an index 0, 1, 2.

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

bool counts_up(const Array& array) {
  if (array.data.empty()) return true;
  const double first = array.real(0);
  return first >= 0 && first < 100 &&
         array.data == counting(array.dtype, array.shape, static_cast<int>(first)).data;
}

// Each input counts from another number, so that reading the wrong one gives a visibly wrong value.
void count_all(Draft& draft) {
  constexpr int kApart = 10;
  int first = 1;
  for (Input& input : draft.program.inputs) {
    if (!counts_up(input.value)) input.value = counting(input.value.dtype, input.value.shape, first);
    first += kApart;
  }
}

}  // namespace

Edits values(const Draft& draft, const Analysis& /*analysis*/) {
  Edits edits = {count_all};
  for (std::size_t i = 0; i < draft.program.inputs.size(); ++i) {
    if (counts_up(draft.program.inputs[i].value)) continue;
    for (const int first : {1, 0, 2}) {
      edits.emplace_back([i, first](Draft& next) {
        Array& value = next.program.inputs[i].value;
        value = counting(value.dtype, value.shape, first);
      });
    }
  }
  return edits;
}

}  // namespace conform::reducer
