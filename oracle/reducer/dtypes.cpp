// Changes dtypes to the defaults: float32, or int64 for an integer that can't be float32.

#include "oracle/reducer/editing.h"

namespace conform::reducer {
namespace {

std::vector<DType> simpler_dtypes(DType dtype) {
  if (dtype == DType::Float32) return {};
  if (dtype == DType::Complex128) return {DType::Float32, DType::Complex64};
  if (category(dtype) != Category::Integer || dtype == DType::Int64) return {DType::Float32};
  return {DType::Float32, DType::Int64};
}

// The new dtype is a float or a wider integer, so every element can be converted.
void retype(Array& array, DType dtype) {
  for (Number& number : array.data) number = convert(number, array.dtype, dtype);
  array.dtype = dtype;
}

void retype_everywhere(Case& program, DType from, DType to) {
  for (Input& input : program.inputs) {
    if (input.value.dtype == from) retype(input.value, to);
  }
  for (int i = 0; i < statement_count(program); ++i) {
    for_each_literal(statement_at(program, i), [&](Arg& arg, Parameter::Type /*type*/) {
      if (arg.is(Arg::Kind::DType) && arg.dtype() == from) arg.integer = static_cast<int>(to);
    });
  }
}

}  // namespace

Edits dtypes(const Draft& draft, const Analysis& /*analysis*/) {
  Edits edits;
  for (const DType from : kDTypes) {
    for (const DType to : simpler_dtypes(from)) {
      edits.emplace_back([from, to](Draft& next) { retype_everywhere(next.program, from, to); });
    }
  }
  for (std::size_t i = 0; i < draft.program.inputs.size(); ++i) {
    for (const DType to : simpler_dtypes(draft.program.inputs[i].value.dtype)) {
      edits.emplace_back([i, to](Draft& next) { retype(next.program.inputs[i].value, to); });
    }
  }
  return edits;
}

}  // namespace conform::reducer
