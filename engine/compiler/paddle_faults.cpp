#include "engine/compiler/paddle_faults.h"

#include <algorithm>

#include "engine/tensor/errors.h"

namespace conform {

std::optional<Statement> out_of_place(const Statement& statement, Dialect dialect) {
  const Calls plain = statement.op->in(dialect).calls & (kByName | kOperator);
  if (statement.form == Form::Plain || plain == 0) return std::nullopt;
  Statement pure_form = statement;
  pure_form.form = Form::Plain;
  pure_form.out = kNoName;
  if ((call_of(pure_form.form, pure_form.spelling) & plain) == 0) {
    pure_form.spelling = (plain & kMethod) != 0 ? Spelling::Method : Spelling::Function;
  }
  return pure_form;
}

bool is_dropped(const Statement& statement, Dialect dialect) {
  if (!mutates_operand(role_of(statement, dialect))) return false;
  if (dialect != Dialect::Paddle) return statement.form != Form::Plain;
  if ((statement.op->paddle.quirks & kWritesInStatic) != 0) return false;
  if (statement.form == Form::Plain ||
      (statement.form == Form::InPlace && (statement.op->paddle.quirks & kOutOfPlaceRewriteFails) != 0))
    throw Unsupported("it has no out-of-place form");
  if (statement.form == Form::InPlace && statement.args[0].by_keyword)
    throw Unsupported("its destination is not passed by position");
  return true;
}

ViewLowering lowering_of_view(const Statement& statement, const Layout& operand, const Effect& view,
                              Dialect dialect, bool dynamic) {
  using enum ViewLowering;
  const Op& op = *statement.op;
  const bool same = view.kind == Effect::Kind::Same;
  if (dialect != Dialect::Paddle) return same ? Operand : Copied;
  if (view.layout != operand) return Copied;
  if (statement.spelling == Spelling::Subscript) {
    // With dynamic sizes, Paddle can't tell that a slice with bounds covers the whole tensor.
    const auto makes_an_op = [&](const Arg& item) {
      if (!item.is(Arg::Kind::Slice)) return false;
      const auto gives = [&](int part, int usual) {
        return item.items[part].is(Arg::Kind::Int) && item.items[part].integer != usual;
      };
      return gives(2, 1) || (dynamic && (gives(0, 0) || item.items[1].is(Arg::Kind::Int)));
    };
    return std::ranges::any_of(statement.args[1].items, makes_an_op) ? Copied : Operand;
  }
  if ((op.paddle.quirks & kCheckedView) == 0) return op.role == Role::View ? Temporary : Operand;
  // Paddle emits no op for a transpose of fewer than two dimensions.
  return same && op.role == Role::View && op.parameters.size() == 1 ? Operand : Copied;
}

bool reuses_temporary(const Statement& statement, const Layout& operand, const Layout& result) {
  const Op& op = *statement.op;
  if (statement.form == Form::InPlace) return false;  // `x += 1`
  if (operand.dtype != result.dtype || operand.numel() != result.numel()) return false;
  // Among the views, only reshapes have in-place kernels.
  if (op.role == Role::View || op.role == Role::MaybeView) return op.family == Family::Reshapes;
  if ((op.paddle.quirks & kMadeOfViews) != 0) return false;
  const bool unary = op.has(kPointwise) && op.parameters.size() == 1;
  return (unary || (op.paddle.calls & kInPlace) != 0) && operand.shape == result.shape;
}

}  // namespace conform
