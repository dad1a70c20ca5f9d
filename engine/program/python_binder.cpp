#include <fmt/core.h>

#include <algorithm>

#include "engine/program/binder.h"
#include "engine/program/signature.h"
#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

bool is_python_number(const Arg& arg) { return arg.is_scalar() || arg.holds_number; }

bool is_listed(std::string_view word, std::string_view words) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool returns_python_number(const WrittenCall& line) {
  const std::vector<Arg>& args = line.positional;
  if (args.empty() || !line.keywords.empty()) return false;
  const bool of_numbers = std::ranges::all_of(args, is_python_number);
  const bool of_one = args.size() == 1 && (of_numbers || args[0].is_tensor());
  switch (line.spelling) {
    case Spelling::Operator:
      return of_numbers || (of_one && line.callee == "not ");
    case Spelling::Function:
      return (of_one &&
              is_listed(line.callee, of_numbers ? " int float bool abs " : " int float bool len ")) ||
             (of_numbers && args.size() == 2 && is_listed(line.callee, " min max "));
    case Spelling::Method:
      return args[0].is_tensor() &&
             (of_one ? is_listed(line.callee, " item numel dim storage_offset is_contiguous ")
                     : args.size() == 2 && args[1].is_integer() && is_listed(line.callee, " size stride "));
    default:
      return false;
  }
}

}  // namespace

std::optional<Statement> bind_to_python(const WrittenCall& line, std::span<const std::string> names) {
  const bool is_operator = line.spelling == Spelling::Operator;
  const bool is_break = line.callee == kGraphBreak && line.spelling == Spelling::Function;
  const bool selects_operand = is_operator && (line.callee.empty() || is_listed(line.callee, " and or "));
  const bool gives_number = returns_python_number(line);
  if (!gives_number && !is_break && !selects_operand) {
    if (line.spelling == Spelling::Function || is_operator || !line.positional[0].holds_number)
      return std::nullopt;
    throw CaseError(fmt::format("{} is a number, not a tensor", quote(names[line.positional[0].name()])));
  }
  if (is_break && (!line.positional.empty() || !line.keywords.empty() || !line.results.empty()))
    throw CaseError("graph_break() takes no arguments and returns nothing");
  if (selects_operand && !gives_number && !std::ranges::all_of(line.positional, &Arg::is_tensor))
    throw CaseError(
        fmt::format("{} takes two tensors or two numbers; put a tensor in bool()", quote(line.callee)));
  if (line.unpacks || !line.pick.empty() || line.results.size() > 1)
    throw CaseError(fmt::format("{} does not return a tuple", quote(line.callee)));

  // Python numbers are immutable, so `k += 1` means `k = k + 1`.
  Statement statement{.spelling = line.spelling,
                      .args = line.positional,
                      .results = line.augmented ? std::vector{line.positional[0].name()} : line.results};
  UnmodelledOp unmodelled{.name = !is_operator          ? line.callee
                                  : line.callee.empty() ? "assignment"
                                  : gives_number        ? "arithmetic"
                                                        : line.callee,
                          .symbol = is_operator ? line.callee : "",
                          .call = call_of(Form::Plain, line.spelling),
                          .is_python_op = true,
                          .gives_number = gives_number,
                          .is_directive = is_break};
  for (const Arg& arg : statement.args)
    unmodelled.parameters.emplace_back("",
                                       arg.is_tensor() ? Parameter::Type::Tensor : Parameter::Type::Scalar);
  statement.own_op = make_op(std::move(unmodelled));
  statement.op = statement.own_op.get();
  return statement;
}

}  // namespace conform
