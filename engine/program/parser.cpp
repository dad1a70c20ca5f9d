#include "engine/program/parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/program/binder.h"
#include "engine/program/lexer.h"
#include "engine/program/printer.h"
#include "engine/program/signature.h"
#include "engine/program/verifier.h"
#include "engine/support/json_reading.h"
#include "engine/support/limits.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

std::optional<Statement> try_table(const WrittenCall& call, std::span<const std::string> names) {
  if (!call.pick.empty() || call.callee.empty()) return std::nullopt;
  try {
    return bind_to_table(call, names);
  } catch (const CaseError&) {
    return std::nullopt;
  }
}

Statement bind_call(const WrittenCall& call, std::span<const std::string> names, const Grammar& grammar) {
  if (grammar.format < 2) return bind_to_table(call, names);
  std::optional<Statement> statement = grammar.uses_table ? try_table(call, names) : std::nullopt;
  return statement ? std::move(*statement) : bind_as_called(call, names, grammar.custom_ops);
}

Line read_in(const Grammar& grammar, std::string_view text, std::vector<std::string>& names) {
  const auto gives_tensor = [&](const WrittenCall& call) {
    const std::optional<Statement> statement = try_table(call, names);
    return statement ? !signature_of(*statement->op).gives_tuple : call.callee.starts_with("ops.");
  };
  return read_line(text, names, {grammar.format, gives_tensor});
}

// `returns` is null where there can be no `return`. Gives the number of its line, or 0.
int parse_lines(std::string_view section, const std::vector<std::string>& lines, const Grammar& grammar,
                std::vector<std::string>& names, std::vector<Statement>& statements,
                std::vector<NameId>* returns) {
  if (lines.size() > kMaxLines) {
    throw CaseError(fmt::format("{}: has {} lines; the limit is {}", section, lines.size(), kMaxLines));
  }
  statements.clear();
  int return_line = 0;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    at_place(fmt::format("{} line {}", section, number), [&] {
      Line line = read_in(grammar, lines[number - 1], names);
      if (line.calls.empty() && !line.is_return) return;
      if (return_line != 0)
        throw CaseError(fmt::format("nothing may follow 'return' on line {}", return_line));
      if (statements.size() + line.calls.size() + (line.returns.empty() ? 0 : 1) > kMaxLines)
        throw CaseError(
            fmt::format("with a line for each op, there would be more than the limit of {}", kMaxLines));
      for (const WrittenCall& call : line.calls)
        statements.emplace_back(bind_call(call, names, grammar)).line = number;
      if (!line.is_return) return;
      if (returns == nullptr) throw CaseError("'return' belongs in the program");
      *returns = std::move(line.returns);
      return_line = number;
    });
  }
  return return_line;
}

}  // namespace

Statement parse_statement(std::string_view line, std::vector<std::string>& names, const Grammar& grammar) {
  const Line read = read_in(grammar, line, names);
  if (read.calls.size() != 1 || read.is_return) throw CaseError("expected a statement with an op");
  return bind_call(read.calls[0], names, grammar);
}

void parse_setup(const std::vector<std::string>& lines, Case& program, const Grammar& grammar) {
  parse_lines("setup", lines, grammar, program.names, program.setup, nullptr);
}

int parse_body(const std::vector<std::string>& lines, Case& program, const Grammar& grammar) {
  program.returns.clear();
  return parse_lines("program", lines, grammar, program.names, program.body, &program.returns);
}

std::shared_ptr<const CustomOp> parse_custom_op(const std::string& name, const std::vector<std::string>& args,
                                                const std::vector<std::string>& writes,
                                                const std::vector<std::string>& lines) {
  if (!is_identifier(name) || name.starts_with('_') || is_python_keyword(name))
    throw CaseError(
        "an op's name is made of ASCII letters, digits and underscores, and starts with a letter");
  CustomOp op{name};
  Case& function = op.function;
  for (const std::string& arg : args) {
    if (std::ranges::count(function.names, arg) > 0)
      throw CaseError(fmt::format("args: {} is listed twice", quote(arg)));
    function.args.push_back(at_place("args", [&] { return intern(arg, function.names); }));
  }
  if (args.empty()) throw CaseError("args: it needs at least one");
  for (const std::string& written : Words(writes.begin(), writes.end())) {
    if (std::ranges::count(args, written) == 0)
      throw CaseError("writes: " + unknown("argument", written, args));
    op.writes.push_back(intern(written, function.names));
  }
  const int return_line = parse_body(lines, function, {.format = 2});
  if (const std::optional<std::string> fault = verify_function(function, return_line))
    throw CaseError(*fault);
  if (function.returns.size() > 1) throw CaseError("program: a custom op returns one tensor, or nothing");
  return std::make_shared<const CustomOp>(std::move(op));
}

Statement call_of_custom_op(const std::shared_ptr<const CustomOp>& op, const std::vector<NameId>& operands,
                            std::vector<NameId> results, std::span<const std::string> names) {
  WrittenCall call{.results = std::move(results), .callee = "ops." + op->name};
  for (const NameId name : operands) call.positional.push_back(Arg::of_name(name));
  return bind_as_called(call, names, {{op->name, op}});
}

std::shared_ptr<const CustomOp> named_by_definition(CustomOp op) {
  op.name = "op_" + digest(print_custom_op(op));
  return std::make_shared<const CustomOp>(std::move(op));
}

}  // namespace conform
