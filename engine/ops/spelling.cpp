#include "engine/ops/spelling.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "engine/ops/op.h"
#include "engine/ops/text.h"
#include "engine/program/printer.h"
#include "engine/support/messages.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

// One argument of the framework's own function.
struct Slot {
  std::string_view keyword;
  int parameter = -1;
  std::string_view constant;
  bool keyword_only = false;
};

int find_parameter(const Op& op, std::string_view name) {
  const auto found = std::ranges::find(op.parameters, name, &Parameter::name);
  return found == op.parameters.end() ? -1 : static_cast<int>(found - op.parameters.begin());
}

std::vector<Slot> slots_of(const Op& op, std::string_view spelling) {
  std::vector<Slot> slots;
  if (spelling.empty()) {
    for (const Parameter& parameter : op.parameters) {
      slots.push_back({parameter.name, static_cast<int>(slots.size()), "", parameter.keyword_only});
    }
    return slots;
  }
  const std::size_t open = spelling.find('(');
  bool keyword_only = false;
  for (const std::string_view item : split(spelling.substr(open + 1, spelling.size() - open - 2), ", ")) {
    if (item == "*") {
      keyword_only = true;
      continue;
    }
    const std::vector<std::string_view> sides = split(item, "=");
    int parameter = find_parameter(op, sides.back());
    if (parameter < 0 && sides.size() == 1) parameter = static_cast<int>(slots.size());
    slots.push_back({sides.front(), parameter, parameter < 0 ? sides.back() : "", keyword_only});
  }
  return slots;
}

class Speller {
 public:
  Speller(const Statement& statement, std::span<const std::string> names, Dialect dialect)
      : statement_(statement),
        op_(*statement.op),
        variant_(op_.in(dialect)),
        names_(names),
        module_(to_string(dialect)),
        paddle_(dialect == Dialect::Paddle) {}

  std::string expression() const {
    if ((variant_.calls & call_of(statement_.form, statement_.spelling)) == 0) {
      throw Unsupported(fmt::format("{}: {} has no such {}", callee_name(statement_), module_,
                                    variant_.calls == 0 ? "op" : "form"));
    }
    const std::vector<Arg>& args = statement_.args;
    if (is_python_op(statement_) && statement_.spelling != Spelling::Operator) return python_op();
    switch (statement_.spelling) {
      case Spelling::Operator:
        return operation();
      case Spelling::Attribute:
        return fmt::format("{}.{}", text(args[0]), op_.name);
      case Spelling::Subscript:
        return fmt::format("{}[{}]{}", text(args[0]), args[1].items.empty() ? "()" : items(args[1]),
                           args.size() > 2 ? " = " + text(args[2]) : "");
      default:
        return variant_.spelling.starts_with('=') ? filled_in(variant_.spelling.substr(1)) : call();
    }
  }

 private:
  std::string items(const Arg& list) const {
    std::vector<std::string> texts;
    texts.reserve(list.items.size());
    for (const Arg& item : list.items) texts.push_back(text(item));
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  std::string text(const Arg& arg) const {
    if (arg.is(Arg::Kind::List)) {
      if (arg.brackets != Arg::Brackets::Round) return fmt::format("[{}]", items(arg));
      return fmt::format("({}{})", items(arg), arg.items.size() == 1 ? "," : "");
    }
    if (arg.is(Arg::Kind::MemoryFormat)) return fmt::format("{}.{}", module_, *arg.text);
    if (arg.is(Arg::Kind::DType)) return fmt::format("{}.{}", module_, to_string(arg.dtype()));
    std::string plain = print_arg(arg, names_);
    return arg.is(Arg::Kind::Float) && !std::isfinite(arg.real) ? fmt::format("float(\"{}\")", plain) : plain;
  }

  std::string hook(const UnmodelledOp& directive) const {
    if (!directive.hook) return text(statement_.args[0]) + (paddle_ ? ".retain_grads()" : ".retain_grad()");
    const std::array parameter = {std::string(kHookParameter)};
    const std::string result =
        python_statement(*directive.hook, parameter, paddle_ ? Dialect::Paddle : Dialect::Torch);
    if (!directive.custom)
      return fmt::format("{}.register_hook(lambda {}: {})", text(statement_.args[0]), kHookParameter, result);
    return fmt::format(
        "{0}{1}.register_full_backward_hook(lambda _, grads, __: tuple(None if {2} is None else {3} for {2} "
        "in grads))",
        kCustomOpPrefix, directive.custom->name, kHookParameter, result);
  }

  std::string python_op() const {
    const std::vector<Arg>& args = statement_.args;
    if (breaks_graph(statement_))
      return paddle_ ? "paddle.jit.sot.psdb.breakgraph()" : "torch._dynamo.graph_break()";
    if (adds_hook(statement_)) return hook(*op_.unmodelled);
    if (statement_.spelling == Spelling::Function)
      return fmt::format("{}({})", op_.name, items(Arg::of_list(args)));
    const std::string tensor = text(args[0]);
    const std::string dim = args.size() > 1 ? text(args[1]) : "";
    if (!paddle_ || op_.name == "item" || op_.name == "dim" || op_.name == "is_contiguous")
      return fmt::format("{}.{}({})", tensor, op_.name, dim);
    if (op_.name == "numel") return tensor + ".size";
    if (dim.empty()) throw Unsupported(fmt::format("{}: paddle has no such op", op_.name));
    return fmt::format("{}.{}[{}]", tensor, op_.name == "size" ? "shape" : "strides", dim);
  }

  std::string operation() const {
    const std::vector<Arg>& args = statement_.args;
    std::string left = text(args[0]);
    if (args.size() < 2) return std::string(op_.symbol) + left;
    if (left.starts_with('-')) left = fmt::format("({})", left);
    return fmt::format("{} {}{} {}", left, op_.symbol, statement_.form == Form::InPlace ? "=" : "",
                       text(args[1]));
  }

  std::string filled_in(std::string_view form) const {
    std::string result;
    for (const std::string_view piece : split(form, "}")) {
      const std::size_t open = piece.find('{');
      result += piece.substr(0, open);
      if (open != std::string_view::npos)
        result += text(argument(statement_, find_parameter(op_, piece.substr(open + 1))));
    }
    return result;
  }

  std::string argument_text(int index) const {
    const Arg& arg = statement_.args[index];
    const Parameter& parameter = op_.parameters[index];
    if (!arg.is_tensor() && !arg.is(Arg::Kind::None) && parameter.type == Parameter::Type::Operand &&
        (variant_.quirks & kTensorsOnly) != 0) {
      return fmt::format("paddle.full([], {}, {}.dtype)", text(arg), text(statement_.args[0]));
    }
    if (parameter.type != Parameter::Type::Ints && parameter.type != Parameter::Type::Dims) return text(arg);
    // Only PyTorch methods whose sole parameter is a list reliably accept it without brackets: `x.view(2,
    // 3)`.
    const bool bare =
        !paddle_ && statement_.spelling == Spelling::Method && op_.parameters.size() == 2 && !arg.by_keyword;
    if (arg.is_integer())
      return bare || !parameter.default_value.is(Arg::Kind::Absent) ? text(arg) : "[" + text(arg) + "]";
    return bare && arg.brackets == Arg::Brackets::Bare && !arg.items.empty() ? items(arg) : text(arg);
  }

  std::string callee(const UnmodelledOp& unmodelled) const {
    if (unmodelled.custom)
      return kCustomOpPrefix + unmodelled.custom->name + (unmodelled.custom->backward ? ".apply" : "");
    if (statement_.spelling == Spelling::Method) return text(statement_.args[0]) + "." + unmodelled.name;
    if (unmodelled.name.starts_with("F."))
      return fmt::format("{}.nn.functional{}", module_, unmodelled.name.substr(1));
    return fmt::format("{}.{}", module_, unmodelled.name);
  }

  std::string call() const {
    const bool method = statement_.spelling == Spelling::Method;
    std::vector<std::string> parts;
    bool keywords = false;
    for (const Slot& slot : slots_of(op_, variant_.spelling)) {
      if (slot.parameter < 0) {
        parts.push_back(fmt::format("{}={}", slot.keyword, slot.constant));
        continue;
      }
      if (method && slot.parameter == 0) continue;
      const Arg& arg = statement_.args[slot.parameter];
      keywords = keywords || slot.keyword_only || arg.by_keyword || arg.is(Arg::Kind::Absent);
      if (arg.is(Arg::Kind::Absent)) continue;
      parts.push_back(fmt::format("{}{}{}", keywords ? slot.keyword : "", keywords ? "=" : "",
                                  argument_text(slot.parameter)));
    }
    if (statement_.form == Form::Out) parts.push_back("out=" + names_[statement_.out]);
    if (op_.unmodelled)
      return fmt::format("{}({}){}", callee(*op_.unmodelled), fmt::join(parts, ", "), op_.unmodelled->pick);
    const std::string_view name = variant_.spelling.substr(0, variant_.spelling.find('('));
    return fmt::format("{}.{}{}({})", method ? text(statement_.args[0]) : std::string(module_),
                       name.empty() ? op_.name : name, statement_.form == Form::InPlace ? "_" : "",
                       fmt::join(parts, ", "));
  }

  const Statement& statement_;
  const Op& op_;
  const Variant& variant_;
  std::span<const std::string> names_;
  std::string_view module_;
  bool paddle_;
};

}  // namespace

std::string python_statement(const Statement& statement, std::span<const std::string> names,
                             Dialect dialect) {
  std::string line = join(names_of(statement.results, names));
  if (statement.results.size() == 1 && statement.op->has(kTuple)) line = "(" + line + ",)";
  return (line.empty() ? "" : line + " = ") + Speller(statement, names, dialect).expression();
}

std::string python_transformed(const CustomOp& op, std::span<const std::string> names, Dialect dialect) {
  const Case& function = op.function;
  const std::vector<std::string> args = names_of(function.args, names);
  // Level 0 is the function itself, and each transform adds a level.
  const auto name_at = [&](std::size_t level) {
    return level == op.transforms.size() ? kCustomOpPrefix + op.name
                                         : fmt::format("{}{}_{}", kCustomOpPrefix, level, op.name);
  };
  const std::string parameters = fmt::format("({})", fmt::join(args, ", "));
  std::string text = fmt::format("def {}{}:\n", name_at(0), parameters);
  for (const Statement& statement : function.body)
    text += "    " + python_statement(statement, names, dialect) + "\n";
  text += fmt::format("    return {}\n\n\n", names[function.returns.at(0)]);
  for (std::size_t level = 1; level <= op.transforms.size(); ++level) {
    const Transform transform = op.transforms[op.transforms.size() - level];
    const bool is_outermost = level == op.transforms.size();
    // {0} is the first argument, {1} calls the level below, and {2} is the last argument.
    // On Paddle the argument is cloned, because to_static miscomputes most derivatives with respect to a
    // detached tensor.
    const char* body = dialect == Dialect::Paddle
                           ? (is_outermost ? "{0} = {0}.clone()\n    {0}.stop_gradient = False\n"
                                             "    return paddle.grad({1}.sum(), {0})[0].detach()"
                                           : "return paddle.grad({1}.sum(), {0}, create_graph=True)[0]")
                       : transform == Transform::Vmap ? "return torch.vmap(lambda {0}: {1})({0})"
                       : transform == Transform::Grad
                           ? "return torch.func.grad(lambda {0}: {1}.sum())({0})"
                           : "return torch.func.jvp(lambda {0}: {1}, ({0},), ({2},))[1]";
    text += fmt::format(
        "def {}{}:\n    {}\n\n\n", name_at(level), parameters,
        fmt::format(fmt::runtime(body), args.front(), name_at(level - 1) + parameters, args.back()));
  }
  return text;
}

}  // namespace conform
