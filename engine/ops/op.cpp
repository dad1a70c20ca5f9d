#include "engine/ops/op.h"

#include <algorithm>

namespace conform {

std::string_view to_string(Role role) {
  constexpr std::array<std::string_view, 6> kNames = {"pure",  "view",     "maybe-view",
                                                      "write", "metadata", "retype"};
  return kNames[static_cast<std::size_t>(role)];
}

Signature signature_of(const Op& op) {
  return {op.name,        op.signature,          op.symbol, op.parameters, op.calls(),
          op.has(kTuple), op.role == Role::Write};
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
