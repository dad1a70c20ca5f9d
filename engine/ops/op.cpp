#include "engine/ops/op.h"

#include <algorithm>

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

std::string_view to_string(Role role) {
  constexpr std::array<std::string_view, 6> kNames = {"pure",  "view",     "maybe-view",
                                                      "write", "metadata", "retype"};
  return kNames[static_cast<std::size_t>(role)];
}

bool accepts(const Parameter& parameter, const Arg& arg) {
  using Kind = Arg::Kind;
  using Type = Parameter::Type;
  if (arg.is(Kind::Absent)) return !parameter.fallback.is(Kind::Absent);
  if (arg.is(Kind::None)) return parameter.fallback.is(Kind::None);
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
      return arg.is(Kind::DType);
    case Type::Subscript:
      return arg.is(Kind::List) && std::ranges::all_of(arg.items, is_subscript_item);
    case Type::Data:
      return is_data(arg);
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
  return std::string(statement.op->name) + (statement.form == Form::InPlace ? "_" : "");
}

Role role_of(const Statement& statement, Dialect dialect) {
  const Op& op = *statement.op;
  const Quirks quirks = op.in(dialect).quirks;
  if (statement.form == Form::Out) return Role::Write;
  if (statement.form == Form::InPlace) {
    if (op.role != Role::Pure) return Role::Metadata;
    // Paddle's tensors have no in-place operators, so Python computes a new tensor and rebinds the name.
    if (dialect == Dialect::Paddle && statement.spelling == Spelling::Operator) return Role::Pure;
    return (quirks & kRetypes) != 0 ? Role::Retype : Role::Write;
  }
  if ((quirks & kCopies) != 0) return Role::Pure;
  if (statement.spelling == Spelling::Subscript && op.role == Role::MaybeView) {
    const bool advanced = std::ranges::any_of(statement.args[1].items, [](const Arg& item) {
      return item.is(Arg::Kind::Name) || item.is(Arg::Kind::List);
    });
    return advanced ? Role::Pure : Role::View;
  }
  return op.role;
}

}  // namespace conform
