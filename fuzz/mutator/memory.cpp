// Mutations of how the arguments lie in memory.

#include <algorithm>

#include "fuzz/generator/inputs.h"
#include "fuzz/mutator/mutation.h"
#include "oracle/reducer/editing.h"

namespace conform::mutator {
namespace {

// Each of these three returns a view of `base` that has the base's present shape, and changes the base to
// suit it.
Statement permuted_view(Draft& draft, Input& base) {
  const Array value = base.value;
  const Dims strides = contiguous_strides(value.shape);
  Dims order;
  for (int dim = 0; dim < value.rank(); ++dim) order.insert(draft.choices.below(dim + 1), dim);
  if (std::ranges::is_sorted(order)) std::ranges::reverse(order);
  Dims shape = order;
  Dims steps = order;
  for (int dim = 0; dim < value.rank(); ++dim) {
    shape[static_cast<int>(order[dim])] = value.shape[dim];
    steps[static_cast<int>(order[dim])] = strides[dim];
  }
  base.value = gather(value, shape, steps);
  return {.op = find_ops("permute").front(), .args = {Arg::of_name(base.name), Arg::of_ints(order)}};
}

Statement sliced_view(Draft& draft, Input& base) {
  const Array value = base.value;
  const int dim = draft.choices.percent(odds::memory_mutations::kSliceOfLastDimension)
                      ? value.rank() - 1
                      : draft.choices.below(value.rank());
  Dims starts = Dims::filled(value.rank(), 0);
  Dims steps = Dims::filled(value.rank(), 1);
  Dims room = value.shape;
  starts[dim] = draft.choices.below(3);
  steps[dim] = draft.choices.between(1, 2);
  room[dim] = starts[dim] + room[dim] * steps[dim] + draft.choices.between(1, 2);
  base.value = draft.similar(value, room);
  Dims strides = contiguous_strides(room);
  const std::int64_t offset = starts[dim] * strides[dim];
  strides[dim] *= steps[dim];
  auto element = value.data.begin();
  for_each_offset(value.shape, strides, offset, [&](std::int64_t at) { base.value.data[at] = *element++; });
  return slice_statement(base.name, starts, value.shape, steps);
}

Statement expanded_view(Draft& draft, Input& base) {
  const Dims shape = base.value.shape;
  Dims smaller = shape;
  smaller[draft.choices.below(shape.size())] = 1;
  base.value = reducer::cropped(base.value, smaller);
  return {.op = find_ops("expand").front(), .args = {Arg::of_name(base.name), Arg::of_ints(shape)}};
}

}  // namespace

// Makes an input a view of another tensor. Either the caller takes the view, or the function does.
bool layouts(Draft& draft) {
  using namespace odds::memory_mutations;
  Case& program = draft.program;
  const Input* input = draft.pick_input(has_elements);
  if (input == nullptr) return false;
  const NameId name = input->name;
  Input base = *input;
  base.name = draft.new_id('b');
  const int kind = draft.choices.below(100);
  const auto take_view = kind < kExpandedView                                          ? expanded_view
                         : kind < kExpandedView + kSlicedView || base.value.rank() < 2 ? sliced_view
                                                                                       : permuted_view;
  draft.define_in_setup(name, take_view(draft, base));
  if (program.warmup.empty() && program.state.empty() && draft.choices.percent(kFunctionTakesView)) {
    program.body.insert(program.body.begin(), program.setup.front());
    program.setup.erase(program.setup.begin());
    std::ranges::replace(program.args, name, base.name);
  }
  program.inputs.push_back(std::move(base));
  return true;
}

// Makes two inputs one operand, or views of one tensor that coincide, overlap or lie side by side.
bool aliases(Draft& draft) {
  const Input* one = draft.pick_input(has_elements);
  const Input* other = draft.pick_input([&](const Array& value) {
    return one != nullptr && &value != &one->value && value.dtype == one->value.dtype &&
           value.rank() == one->value.rank();
  });
  if (other == nullptr) return false;
  const Input first = *one;
  const Input second = *other;
  if (first.value.shape == second.value.shape &&
      draft.choices.percent(odds::memory_mutations::kInputsAreMerged)) {
    reducer::Draft merged{std::move(draft.program)};
    reducer::replace_uses(merged, second.name, first.name);
    reducer::drop_unused_inputs(merged);
    draft.program = std::move(merged.program);
    return true;
  }
  const int rank = first.value.rank();
  const int dim = draft.choices.below(rank);
  const Dims origin = Dims::filled(rank, 0);
  const Dims steps = Dims::filled(rank, 1);
  Dims starts = origin;
  starts[dim] = draft.choices.pick(Dims{0, 1, first.value.shape[dim]});
  Dims room;
  for (int i = 0; i < rank; ++i)
    room.push_back(std::max(first.value.shape[i], starts[i] + second.value.shape[i]));
  const NameId base = draft.new_id('b');
  draft.define_in_setup(second.name, slice_statement(base, starts, second.value.shape, steps));
  draft.define_in_setup(first.name, slice_statement(base, origin, first.value.shape, steps));
  draft.program.inputs.push_back({base, draft.similar(first.value, room), first.requires_grad});
  return true;
}

}  // namespace conform::mutator
