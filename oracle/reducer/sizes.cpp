// Shrinks dimensions: first all those of the same size together, since equal sizes often have to stay equal,
// and then each one alone.

#include <algorithm>
#include <set>

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

void resize_inputs(Case& program, std::int64_t from, std::int64_t to, bool keep_last) {
  for (Input& input : program.inputs) {
    Dims shape = input.value.shape;
    std::ranges::replace(shape, from, to);
    input.value = cropped(input.value, shape, keep_last);
  }
}

void resize_shape_arguments(Case& program, std::int64_t from, std::int64_t to) {
  for (int i = 0; i < statement_count(program); ++i) {
    for_each_literal(statement_at(program, i), [&](Arg& arg, Parameter::Type type) {
      if (type == Parameter::Type::Ints && arg.integer == from) arg.integer = to;
    });
  }
}

}  // namespace

Edits sizes(const Draft& draft, const Analysis& /*analysis*/) {
  const std::vector<Input>& inputs = draft.program.inputs;
  std::set<std::int64_t, std::greater<>> present;
  for (const Input& input : inputs) present.insert(input.value.shape.begin(), input.value.shape.end());

  Edits edits;
  for (const std::int64_t from : present) {
    for (const std::int64_t to : simpler_sizes(from)) {
      edits.emplace_back([from, to](Draft& next) {
        resize_inputs(next.program, from, to, false);
        if (from > 0) resize_shape_arguments(next.program, from, to);
      });
      // The elements that matter may be at the far end.
      if (to == from / 2 || to == from - 1) {
        edits.emplace_back([from, to](Draft& next) { resize_inputs(next.program, from, to, true); });
      }
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (int dim = 0; dim < inputs[i].value.rank(); ++dim) {
      for (const std::int64_t to : simpler_sizes(inputs[i].value.shape[dim])) {
        edits.emplace_back([i, dim, to](Draft& next) {
          Array& value = next.program.inputs[i].value;
          Dims shape = value.shape;
          shape[dim] = to;
          value = cropped(value, shape);
        });
      }
    }
  }
  return edits;
}

}  // namespace conform::reducer
