#include "engine/program/printer.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/program/blocks.h"
#include "engine/program/signature.h"
#include "engine/support/json.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

using Names = std::span<const std::string>;

std::string print_real(double value) {
  if (std::isnan(value)) return "nan";
  if (value == 0) return std::signbit(value) ? "-0.0" : "0";
  return fmt::format("{}", value);
}

// A float32, float16 or bfloat16 value is exactly a float32, which prints with fewer digits than a double.
std::string print_narrow_real(double value) {
  std::string exact = print_real(value);
  if (exact.size() <= 10) return exact;
  std::string shorter = fmt::format("{}", static_cast<float>(value));
  double read = 0;
  std::from_chars(shorter.data(), shorter.data() + shorter.size(), read);
  return round_to(DType::Float32, read) == value ? shorter : exact;
}

std::string print_float_literal(double value) {
  const std::string text = print_real(value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string print_items(const Arg& list, Names names) {
  std::vector<std::string> items;
  items.reserve(list.items.size());
  for (const Arg& item : list.items) items.push_back(print_arg(item, names));
  return join(items);
}

std::string print_list(const Arg& list, Names names) {
  std::string items = print_items(list, names);
  if (list.brackets == Arg::Brackets::Square) return fmt::format("[{}]", items);
  if (list.brackets == Arg::Brackets::Bare && !list.items.empty()) return items;
  return fmt::format("({}{})", items, list.items.size() == 1 ? "," : "");
}

std::string print_slice(const Arg& slice, Names names) {
  const std::string step = print_arg(slice.items[2], names);
  return fmt::format("{}:{}{}{}", print_arg(slice.items[0], names), print_arg(slice.items[1], names),
                     step.empty() ? "" : ":", step);
}

std::string print_call(const Statement& statement, Names names) {
  const std::span<const Parameter> parameters = signature_of(*statement.op).parameters;
  const bool method = statement.spelling == Spelling::Method;
  std::vector<std::string> parts;
  bool keywords = false;  // Once an argument is left out or named, all later ones must be named.
  for (std::size_t i = method ? 1 : 0; i < parameters.size(); ++i) {
    const Arg& arg = statement.args[i];
    keywords = keywords || arg.is(Arg::Kind::Absent) || arg.by_keyword || parameters[i].keyword_only;
    if (arg.is(Arg::Kind::Absent)) continue;
    const bool last_positional = !keywords && (i + 1 == parameters.size() || parameters[i + 1].keyword_only);
    const bool needs_brackets =
        arg.is(Arg::Kind::List) && arg.brackets == Arg::Brackets::Bare && !last_positional;
    const std::string text =
        needs_brackets ? fmt::format("[{}]", print_items(arg, names)) : print_arg(arg, names);
    parts.push_back(keywords ? fmt::format("{}={}", parameters[i].name, text) : text);
  }
  if (statement.form == Form::Out) parts.push_back("out=" + names[statement.out]);
  const UnmodelledOp* unmodelled = unmodelled_op(statement);
  return fmt::format("{}{}({}){}", method ? print_arg(statement.args[0], names) + "." : "",
                     callee_name(statement), join(parts), unmodelled != nullptr ? unmodelled->pick : "");
}

std::string print_operator(const Statement& statement, Names names) {
  const std::string_view symbol = signature_of(*statement.op).symbol;
  std::string left = print_arg(statement.args[0], names);
  if (statement.args.size() < 2 || statement.args[1].is(Arg::Kind::Absent)) {
    return fmt::format("{}{}", symbol, left);
  }
  if (symbol == "**" && left.starts_with('-')) left = fmt::format("({})", left);
  return fmt::format("{} {}{} {}", left, symbol, statement.form == Form::InPlace ? "=" : "",
                     print_arg(statement.args[1], names));
}

std::string print_subscript(const Statement& statement, Names names) {
  const std::vector<Arg>& args = statement.args;
  const std::string place = fmt::format("{}[{}]", print_arg(args[0], names), print_arg(args[1], names));
  return args.size() < 3 ? place : fmt::format("{} = {}", place, print_arg(args[2], names));
}

std::string print_hook(const Statement& statement, Names names) {
  const UnmodelledOp& op = *unmodelled_op(statement);
  const std::array parameter = {std::string(kHookParameter)};
  return fmt::format("{}.{}(lambda {}: {})",
                     op.custom ? "ops." + op.custom->name : print_arg(statement.args[0], names), op.name,
                     kHookParameter, print_statement(*op.hook, parameter));
}

std::string print_expression(const Statement& statement, Names names) {
  if (is_directive(statement) && unmodelled_op(statement)->hook) return print_hook(statement, names);
  switch (statement.spelling) {
    case Spelling::Operator:
      return print_operator(statement, names);
    case Spelling::Attribute:
      return fmt::format("{}.{}", print_arg(statement.args[0], names), signature_of(*statement.op).name);
    case Spelling::Subscript:
      return print_subscript(statement, names);
    case Spelling::Method:
    case Spelling::Function:
      break;
  }
  return print_call(statement, names);
}

void add_lines(std::span<const Statement> statements, Extent inside, Names names,
               std::vector<std::string>& lines) {
  const std::string indent(4 * inside.depth, ' ');
  if (inside.begin == inside.end && inside.depth > 0) lines.push_back(indent + "pass");
  for (const Extent& part : extents_of(statements, inside.begin, inside.end, inside.depth)) {
    if (part.clause == nullptr) {
      lines.push_back(indent + print_statement(statements[part.begin], names));
      continue;
    }
    lines.push_back(indent + print_clause(first_arm(*part.clause), names));
    add_lines(statements, {.begin = part.begin, .end = part.middle, .depth = part.depth + 1}, names, lines);
    if (part.middle == part.end && !handles_errors(*part.clause)) continue;
    lines.push_back(indent + print_clause(second_arm(*part.clause), names));
    add_lines(statements, {.begin = part.middle, .end = part.end, .depth = part.depth + 1}, names, lines);
  }
}

}  // namespace

std::string print_arg(const Arg& arg, std::span<const std::string> names) {
  switch (arg.kind) {
    case Arg::Kind::None:
      return "None";
    case Arg::Kind::Bool:
      return arg.integer != 0 ? "True" : "False";
    case Arg::Kind::Int:
      return std::to_string(arg.integer);
    case Arg::Kind::Float:
      return print_float_literal(arg.real);
    case Arg::Kind::DType:
      // Without the prefix, complex128 could be a tensor's name.
      return (arg.dtype() == DType::Complex128 ? "torch." : "") + std::string(to_string(arg.dtype()));
    case Arg::Kind::Name:
      return names[arg.name()];
    case Arg::Kind::List:
      return print_list(arg, names);
    case Arg::Kind::Slice:
      return print_slice(arg, names);
    case Arg::Kind::Ellipsis:
      return "...";
    case Arg::Kind::Complex:
      return fmt::format("({}{:+}j)", print_float_literal(arg.items[0].real + 0.0), arg.items[1].real + 0.0);
    case Arg::Kind::String:
      return "'" + *arg.text + "'";
    case Arg::Kind::MemoryFormat:
      return "torch." + *arg.text;
    case Arg::Kind::Absent:
      break;
  }
  return "";
}

std::string print_statement(const Statement& statement, std::span<const std::string> names) {
  std::string expression = print_expression(statement, names);
  if (statement.results.empty()) return expression;
  const bool lone = statement.results.size() == 1 && signature_of(*statement.op).gives_tuple;
  return fmt::format("{}{} = {}", join(names_of(statement.results, names)), lone ? "," : "", expression);
}

std::string print_element(Number number, DType dtype) {
  if (dtype == DType::Bool) return number.integer() != 0 ? "True" : "False";
  if (is_integral(dtype)) return std::to_string(number.integer());
  if (dtype == DType::Float64) return print_real(number.real());
  if (is_float(dtype)) return print_narrow_real(number.real());
  const std::string imaginary = print_narrow_real(number.complex().imag());
  return fmt::format("{}{}{}j", print_narrow_real(number.complex().real()),
                     imaginary.starts_with('-') ? "" : "+", imaginary);
}

std::vector<std::string> print_lines(std::span<const Statement> statements,
                                     std::span<const std::string> names) {
  std::vector<std::string> lines;
  add_lines(statements, {.end = static_cast<int>(statements.size())}, names, lines);
  return lines;
}

std::vector<std::string> print_body(const Case& program) {
  std::vector<std::string> lines = print_lines(program.body, program.names);
  if (!program.returns.empty()) lines.push_back("return " + join(names_of(program.returns, program.names)));
  return lines;
}

std::vector<std::string> names_of(const std::vector<NameId>& ids, std::span<const std::string> names) {
  std::vector<std::string> words;
  words.reserve(ids.size());
  for (const NameId id : ids) words.push_back(names[id]);
  return words;
}

std::string print_strings(std::vector<std::string> strings) {
  for (std::string& text : strings) text = dump(text);
  return "[" + join(strings) + "]";
}

std::string print_custom_op(const CustomOp& op) {
  const auto names = [&](const std::vector<NameId>& ids) {
    return print_strings(names_of(ids, op.function.names));
  };
  std::string more;
  if (op.backward)
    more = fmt::format(R"(, "saves": {}, "backward": {})", names(op.saves),
                       print_strings(print_body(*op.backward)));
  if (!op.transforms.empty()) more += R"(, "transforms": )" + print_strings(transform_names(op));
  if (op.is_module) more += R"(, "module": true)";
  return fmt::format(R"({{"args": {}, "writes": {}, "program": {}{}}})", names(op.function.args),
                     names(op.writes), print_strings(print_body(op.function)), more);
}

}  // namespace conform
