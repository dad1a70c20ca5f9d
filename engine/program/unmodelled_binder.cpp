#include <fmt/core.h>

#include <algorithm>

#include "engine/program/binder.h"
#include "engine/program/case_file.h"
#include "engine/program/names.h"
#include "engine/program/signature.h"
#include "engine/program/verifier.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

// Infers a parameter's type from its argument. The reducer may replace the argument with another of that
// type.
Parameter::Type narrowest_type(const Arg& arg) {
  using enum Parameter::Type;
  if (arg.holds_number || std::ranges::any_of(arg.items, &Arg::holds_number)) return Any;
  for (const Parameter::Type type : {Int, Bool, DType, Scalar, Tensor, Tensors, Ints}) {
    if (accepts({type}, arg)) return type;
  }
  return Any;
}

void check_callee(std::string_view callee) {
  const std::string_view last = callee.substr(callee.find('.') + 1);
  if (last.starts_with('_') && (!last.starts_with("_foreach_") || last != callee))
    throw CaseError(fmt::format("{} is private, so it cannot be used as a tensor op", quote(callee)));
  if (is_python_keyword(last))
    throw CaseError(fmt::format("{} is a Python keyword, not a tensor op", quote(last)));
}

std::shared_ptr<const CustomOp> custom_op_of(const WrittenCall& line, const CustomOps& custom_ops) {
  const std::string name = line.callee.substr(std::string_view("ops.").size());
  if (!custom_ops.contains(name)) throw CaseError(fmt::format("'custom_ops' defines no op {}", quote(name)));
  const Case& function = custom_ops.at(name)->function;
  if (!line.keywords.empty() || line.positional.size() != function.args.size() ||
      !std::ranges::all_of(line.positional, &Arg::is_tensor))
    throw CaseError(
        fmt::format("{}: takes {}, by position", line.callee, counted(function.args.size(), "tensor")));
  if (line.unpacks || !line.pick.empty() || line.results.size() > function.returns.size())
    throw CaseError(
        fmt::format("{}: returns {}", line.callee, function.returns.empty() ? "nothing" : "one tensor"));
  return custom_ops.at(name);
}

}  // namespace

Statement bind_as_unmodelled(const WrittenCall& line, std::span<const std::string> names,
                             const CustomOps& custom_ops) {
  const bool is_operator = line.spelling == Spelling::Operator;
  const auto is_operand = [](const Arg& arg) {
    return arg.is(Arg::Kind::Name) || arg.is_scalar() || arg.is(Arg::Kind::Complex);
  };
  if (is_operator && !std::ranges::all_of(line.positional, is_operand))
    throw CaseError(fmt::format("{} takes tensors and numbers", quote(line.callee)));
  if (!is_operator) check_callee(line.callee);

  Statement statement{.form = line.augmented ? Form::InPlace : Form::Plain,
                      .spelling = line.spelling,
                      .args = line.positional,
                      .results = line.results};
  UnmodelledOp unmodelled{
      .name = is_operator ? "operator" : line.callee,
      .symbol = is_operator ? line.callee : "",
      .pick = line.pick,
      .call = call_of(statement.form, statement.spelling),
      .gives_tuple = line.unpacks,
      .custom = line.callee.starts_with("ops.") ? custom_op_of(line, custom_ops) : nullptr};
  for (const Arg& arg : line.positional) {
    unmodelled.parameters.emplace_back("", unmodelled.custom                     ? Parameter::Type::Tensor
                                           : arg.brackets == Arg::Brackets::Bare ? Parameter::Type::Any
                                                                                 : narrowest_type(arg));
  }
  for (const auto& [keyword, arg] : line.keywords) {
    if (keyword.starts_with('_') || is_python_keyword(keyword) || constant_named(keyword))
      throw CaseError(fmt::format("{} is not allowed as a keyword argument", quote(keyword)));
    if (std::ranges::count(unmodelled.parameters, keyword,
                           [](const auto& parameter) { return parameter.first; }) > 0)
      throw CaseError(fmt::format("argument {} is given twice", quote(keyword)));
    unmodelled.parameters.emplace_back(keyword, narrowest_type(arg));
    statement.args.emplace_back(arg).by_keyword = true;
  }
  statement.own_op = make_op(std::move(unmodelled));
  statement.op = statement.own_op.get();
  if (const std::optional<std::string> problem = signature_problem(statement, names))
    throw CaseError(*problem);
  return statement;
}

}  // namespace conform
