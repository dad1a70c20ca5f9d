#include "engine/program/signature.h"

#include <algorithm>
#include <array>

namespace conform {
namespace {

bool all_items(const Arg& list, bool (Arg::*fits)() const) {
  return list.is(Arg::Kind::List) && std::ranges::all_of(list.items, fits);
}

bool is_data(const Arg& arg) {
  return arg.is_scalar() || arg.holds_number ||
         (arg.is(Arg::Kind::List) && std::ranges::all_of(arg.items, is_data));
}

bool is_subscript_item(const Arg& item) {
  using Kind = Arg::Kind;
  if (item.is(Kind::Slice)) {
    return item.items.size() == 3 && std::ranges::all_of(item.items, [](const Arg& bound) {
             return bound.is_integer() || bound.is(Kind::Absent);
           });
  }
  return item.is(Kind::Int) || item.is(Kind::None) || item.is(Kind::Ellipsis) || item.is(Kind::Name) ||
         (all_items(item, &Arg::is_integer) && item.brackets == Arg::Brackets::Square);
}

}  // namespace

bool accepts(const Parameter& parameter, const Arg& arg) {
  using Kind = Arg::Kind;
  using Type = Parameter::Type;
  if (arg.is(Kind::Absent)) return !parameter.default_value.is(Kind::Absent);
  if (arg.is(Kind::None)) return parameter.default_value.is(Kind::None) || parameter.type == Type::Any;
  switch (parameter.type) {
    case Type::Tensor:
      return arg.is_tensor();
    case Type::Tensors:
      return all_items(arg, &Arg::is_tensor) && !arg.items.empty();
    case Type::Operand:
      return arg.is(Kind::Name) || arg.is_scalar();
    case Type::Scalar:
      return arg.is_scalar() || arg.holds_number;
    case Type::Int:
    case Type::Dim:
      return arg.is_integer();
    case Type::Ints:
    case Type::Dims:
      return arg.is_integer() || all_items(arg, &Arg::is_integer);
    case Type::Bool:
      return arg.is(Kind::Bool) || arg.holds_number;
    case Type::DType:
      return arg.is(Kind::DType) && arg.dtype() != DType::Complex128;
    case Type::Subscript:
      return arg.is(Kind::List) && std::ranges::all_of(arg.items, is_subscript_item);
    case Type::Data:
      return is_data(arg);
    case Type::Any:
      return true;
  }
  return false;
}

Calls call_of(Form form, Spelling spelling) {
  // Rows: Plain, InPlace, Out. Columns: the spellings.
  constexpr std::array<std::array<Calls, 5>, 3> kCalls = {{
      {kMethod, kFunction, kOperator, kAttribute, kSubscript},
      {kInPlace, kInPlaceFunction, kInPlaceOperator, 0, 0},
      {0, kOut, 0, 0, 0},
  }};
  return kCalls[static_cast<std::size_t>(form)][static_cast<std::size_t>(spelling)];
}

std::string callee_name(const Statement& statement) {
  return std::string(signature_of(*statement.op).name) + (statement.form == Form::InPlace ? "_" : "");
}

}  // namespace conform
