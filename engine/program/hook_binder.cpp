#include <fmt/core.h>

#include "engine/program/binder.h"
#include "engine/program/parser.h"
#include "engine/program/signature.h"
#include "engine/support/error.h"
#include "engine/support/json_reading.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

// The engine runs no backward pass, so it can't check a hook. A pointwise op of the table needs no check: its
// result is defined and no larger than the gradient.
std::shared_ptr<const Statement> parse_hook(const std::string& text) {
  std::vector<std::string> names = {std::string(kHookParameter)};
  const Line line =
      read_line(text, names, {.format = 2, .gives_tensor = [](const WrittenCall&) { return true; }});
  if (line.calls.size() != 1 || names.size() != 1 || line.is_return || line.clause)
    throw CaseError("a hook applies one op to the gradient, and uses no other tensor");
  Statement hook = bind_to_table(line.calls[0], names);
  if (hook.form != Form::Plain || !hook.results.empty() || callee_name(hook).ends_with('_') ||
      !signature_of(*hook.op).is_pointwise)
    throw CaseError("a hook applies a pointwise op, and writes nothing");
  return std::make_shared<const Statement>(std::move(hook));
}

std::shared_ptr<const CustomOp> module_named(const std::string& name, const CustomOps& custom_ops) {
  if (!custom_ops.contains(name) || !custom_ops.at(name)->is_module)
    throw CaseError(fmt::format("'custom_ops' defines no module {}", quote(name)));
  return custom_ops.at(name);
}

}  // namespace

std::optional<Statement> bind_to_hook(const WrittenCall& line, std::span<const std::string> names,
                                      const CustomOps& custom_ops) {
  const bool retains = line.spelling == Spelling::Method && line.callee == kRetainGrad;
  if (!retains && line.lambda.empty()) return std::nullopt;
  UnmodelledOp hook{.name = std::string(retains ? kRetainGrad : kRegisterHook),
                    .call = call_of(Form::Plain, line.spelling),
                    .is_python_op = true,
                    .is_directive = true};
  if (!line.results.empty() || !line.pick.empty() || line.positional.size() > 1 || !line.keywords.empty())
    throw CaseError(fmt::format("{} has no result{}", hook.name, retains ? " and no arguments" : ""));
  if (line.spelling == Spelling::Function) {
    hook.custom = module_named(line.callee.substr(std::string_view("ops.").size()), custom_ops);
  } else if (line.positional[0].holds_number) {
    throw CaseError(fmt::format("{} is a number, not a tensor", quote(names[line.positional[0].name()])));
  } else {
    hook.parameters.emplace_back("", Parameter::Type::Tensor);
  }
  if (!retains) hook.hook = at_place("lambda", [&] { return parse_hook(line.lambda); });
  Statement statement{.spelling = line.spelling, .args = line.positional, .own_op = make_op(std::move(hook))};
  statement.op = statement.own_op.get();
  return statement;
}

}  // namespace conform
