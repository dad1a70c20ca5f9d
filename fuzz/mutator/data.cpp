// Mutations of the inputs' dtypes and elements.

#include <array>
#include <cmath>

#include "fuzz/generator/values.h"
#include "fuzz/mutator/mutation.h"
#include "oracle/reducer/editing.h"

namespace conform::mutator {
namespace {

DType draw_related_dtype(Draft& draft, DType dtype) {
  using enum DType;
  if (dtype == Bool || draft.choices.percent(odds::data_mutations::kUnrelatedDType))
    return draw_dtype(draft.choices, draft.dialect);
  return is_integral(dtype) ? draft.choices.pick(std::array{Int32, Int64, Int32, Int8})
                            : draft.choices.pick(std::array{Float32, BFloat16, Float16, Float64});
}

void set_dtype(Input& input, DType dtype) {
  input.value = {dtype, input.value.shape, cast(input.value, dtype).data};
  input.requires_grad &= !is_integral(dtype);
}

}  // namespace

// Replaces a dtype wherever the case has it.
bool all_dtypes(Draft& draft) {
  const Input* chosen = draft.pick_input([](const Array&) { return true; });
  if (chosen == nullptr) return false;
  const DType from = chosen->value.dtype;
  const DType to = draw_related_dtype(draft, from);
  for (Input& input : draft.program.inputs) {
    if (input.value.dtype == from && !input.is_number) set_dtype(input, to);
  }
  if (draft.choices.percent(odds::data_mutations::kKeepsDTypeLiterals)) return true;
  for (int i = 0; i < statement_count(draft.program); ++i) {
    reducer::for_each_literal(statement_at(draft.program, i), [&](Arg& arg, Parameter::Type /*type*/) {
      if (arg.is(Arg::Kind::DType) && arg.dtype() == from) arg.integer = static_cast<int>(to);
    });
  }
  return true;
}

bool one_dtype(Draft& draft) {
  Input* input = draft.pick_input([](const Array&) { return true; });
  if (input != nullptr) set_dtype(*input, draw_related_dtype(draft, input->value.dtype));
  return input != nullptr;
}

// Draws new elements. Large floats show a missing guard against overflow, and small ones a wrong epsilon.
bool values(Draft& draft) {
  Input* input = draft.pick_input([](const Array& value) { return value.numel() > 0; });
  if (input == nullptr) return false;
  Array& value = input->value;
  value = draw_array(draft.choices, {}, value.dtype, value.shape);
  const int exponent = draft.choices.pick(std::array{0, 0, -2, -4, -10, -13, 3, 5});
  const std::int64_t zeros = draft.choices.percent(odds::data_mutations::kFirstRowOfZeros) && value.rank() > 0
                                 ? value.shape.back()
                                 : 0;
  for (std::int64_t i = 0; i < value.numel(); ++i) {
    if (is_float(value.dtype)) value.data[i] = Number::of_real(std::ldexp(value.real(i), exponent));
    if (i < zeros) value.data[i] = Number();
  }
  return true;
}

// Fills an integer input with other positions in some dimension: unordered, negative or repeated ones.
bool indices(Draft& draft) {
  Input* input = draft.pick_input([](const Array& value) { return kWideInts.has(value.dtype); });
  const Input* indexed = draft.pick_input([](const Array& value) { return value.rank() > 0; });
  if (input == nullptr || indexed == nullptr) return false;
  const std::int64_t size = draft.choices.pick(indexed->value.shape);
  const std::int64_t low = draft.choices.percent(odds::data_mutations::kNegativeIndices) ? -size : 0;
  const bool distinct = draft.choices.percent(odds::data_mutations::kDistinctIndices);
  input->value =
      draw_whole_numbers(draft.choices, input->value.dtype, input->value.shape, low, size, distinct);
  return true;
}

}  // namespace conform::mutator
