#include "engine/ops/op.h"

#include <algorithm>

namespace conform {

std::string_view to_string(Role role) {
  constexpr std::array<std::string_view, 6> kNames = {"pure",  "view",     "maybe-view",
                                                      "write", "metadata", "retype"};
  return kNames[static_cast<std::size_t>(role)];
}

std::string_view to_string(Family family) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"arithmetic", "functions", "logic", "foreach", "views", "reshapes", "copies", "subscripts", "indexing",
       "regions", "factories", "joins", "reductions", "sorting", "linear algebra", "aliases", "unmodelled"});
  return kNames[static_cast<std::size_t>(family)];
}

Signature signature_of(const Op& op) {
  return {op.name,        op.signature,           op.symbol,          op.parameters,      op.calls(),
          op.has(kTuple), op.role == Role::Write, op.has(kPointwise), op.unmodelled.get()};
}

std::shared_ptr<const Op> make_op(UnmodelledOp unmodelled) {
  Op op{.unmodelled = std::make_shared<const UnmodelledOp>(std::move(unmodelled))};
  op.name = op.unmodelled->name;
  op.symbol = op.unmodelled->symbol;
  op.role = op.name == "setitem" ? Role::Write : Role::Pure;
  op.traits = (op.unmodelled->gives_tuple ? kTuple : 0) | (op.name.starts_with("_foreach_") ? kForeachOp : 0);
  op.torch.calls = op.unmodelled->call;
  const CustomOp* custom = op.unmodelled->custom.get();
  const bool only_differentiates =
      custom != nullptr && !custom->transforms.empty() &&
      std::ranges::count(custom->transforms, Transform::Grad) == std::ssize(custom->transforms);
  op.paddle.calls = custom == nullptr || only_differentiates ? op.unmodelled->call : 0;
  for (const auto& [keyword, type] : op.unmodelled->parameters)
    op.parameters.push_back({type, keyword, keyword.empty() ? Arg() : Arg::none(), !keyword.empty()});
  return std::make_shared<const Op>(std::move(op));
}

bool has_out(const Statement& statement) {
  const std::vector<Parameter>& parameters = statement.op->parameters;
  const auto out = std::ranges::find(parameters, "out", &Parameter::name);
  return statement.form == Form::Out ||
         (out != parameters.end() && !statement.args[out - parameters.begin()].is(Arg::Kind::Absent));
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
      return item.is_tensor() || item.is(Arg::Kind::List);
    });
    return advanced ? Role::Pure : Role::View;
  }
  return op.role;
}

}  // namespace conform
