#include "engine/program/signature.h"

#include <algorithm>
#include <array>

namespace conform {
namespace {

bool all_items(const Arg& list, Arg::Kind kind) {
  return list.is(Arg::Kind::List) &&
         std::ranges::all_of(list.items, [&](const Arg& item) { return item.is(kind); });
}

bool is_data(const Arg& arg) {
  return arg.is_scalar() || (arg.is(Arg::Kind::List) && std::ranges::all_of(arg.items, is_data));
}

bool is_subscript_item(const Arg& item) {
  using Kind = Arg::Kind;
  if (item.is(Kind::Slice)) {
    return item.items.size() == 3 && std::ranges::all_of(item.items, [](const Arg& bound) {
             return bound.is(Kind::Int) || bound.is(Kind::Absent);
           });
  }
  return item.is(Kind::Int) || item.is(Kind::None) || item.is(Kind::Ellipsis) || item.is(Kind::Name) ||
         (all_items(item, Kind::Int) && item.brackets == Arg::Brackets::Square);
}

}  // namespace

bool accepts(const Parameter& parameter, const Arg& arg) {
  using Kind = Arg::Kind;
  using Type = Parameter::Type;
  if (arg.is(Kind::Absent)) return !parameter.fallback.is(Kind::Absent);
  if (arg.is(Kind::None)) return parameter.fallback.is(Kind::None) || parameter.type == Type::Any;
  switch (parameter.type) {
    case Type::Tensor:
      return arg.is(Kind::Name);
    case Type::Tensors:
      return all_items(arg, Kind::Name) && !arg.items.empty();
    case Type::Operand:
      return arg.is(Kind::Name) || arg.is_scalar();
    case Type::Scalar:
      return arg.is_scalar();
    case Type::Int:
    case Type::Dim:
      return arg.is(Kind::Int);
    case Type::Ints:
    case Type::Dims:
      return arg.is(Kind::Int) || all_items(arg, Kind::Int);
    case Type::Bool:
      return arg.is(Kind::Bool);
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

std::string called_name(const Statement& statement) {
  return std::string(signature_of(*statement.op).name) + (statement.form == Form::InPlace ? "_" : "");
}

CustomOps custom_ops_of(const Case& program) {
  CustomOps found;
  for (const std::vector<Statement>* lines : {&program.setup, &program.body}) {
    for (const Statement& statement : *lines) {
      if (const CalledOp* called = called_op(statement); called != nullptr && called->custom)
        found.emplace(called->custom->name, called->custom);
    }
  }
  return found;
}

bool keeps_to_table(const Case& program) {
  const auto is_in_table = [](const Statement& statement) { return called_op(statement) == nullptr; };
  return std::ranges::all_of(program.setup, is_in_table) && std::ranges::all_of(program.body, is_in_table) &&
         std::ranges::none_of(program.inputs,
                              [](const Input& input) { return input.value.dtype == DType::Complex128; });
}

}  // namespace conform
