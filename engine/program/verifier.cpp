#include "engine/program/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/program/blocks.h"
#include "engine/program/names.h"
#include "engine/program/printer.h"
#include "engine/program/signature.h"
#include "engine/support/messages.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

using Problem = std::optional<std::string>;

std::string_view expectation(Parameter::Type type) {
  using Type = Parameter::Type;
  switch (type) {
    case Type::Tensor:
      return "a tensor";
    case Type::Tensors:
      return "a list of tensors";
    case Type::Operand:
      return "a tensor or a number";
    case Type::Scalar:
      return "a number";
    case Type::Int:
    case Type::Dim:
      return "an integer";
    case Type::Ints:
    case Type::Dims:
      return "an integer or a list of integers";
    case Type::Bool:
      return "True or False";
    case Type::DType:
      return "a dtype";
    case Type::Subscript:
      return "integers, slices, None, '...', tensors or lists of integers";
    case Type::Data:
    case Type::Any:
      break;
  }
  return "a number or nested lists of numbers";
}

bool is_given(const Arg& arg) { return !arg.is(Arg::Kind::Absent); }

// Checks that the statement's spelling can express all of its arguments and results.
Problem spelling_problem(const Statement& statement) {
  const std::vector<Arg>& args = statement.args;
  if (statement.spelling == Spelling::Function) return std::nullopt;
  if (is_python_op(statement)) {
    const bool is_constant =
        std::ranges::all_of(args, &Arg::is_scalar) && !unmodelled_op(statement)->symbol.empty();
    return is_constant ? Problem("all operands are constants; write the result instead") : std::nullopt;
  }
  const bool is_operator = statement.spelling == Spelling::Operator;
  if (is_operator && statement.form == Form::Plain) {
    if (std::ranges::none_of(args, &Arg::is_tensor)) return "one operand must be a tensor";
  } else if (args.empty() || !args[0].is_tensor()) {
    return "the first operand must be a tensor";
  }
  if (statement.spelling == Spelling::Method) return std::nullopt;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Parameter& parameter = signature_of(*statement.op).parameters[i];
    if (is_given(args[i]) && is_given(parameter.default_value)) {
      return fmt::format("argument '{}' can be passed only in a method or function call", parameter.name);
    }
  }
  const bool assigns = is_operator ? statement.form == Form::InPlace : signature_of(*statement.op).assigns;
  if (assigns && !statement.results.empty()) return "an assignment has no result";
  return std::nullopt;
}

Problem clause_problem(const Clause& clause) {
  if (is_context(clause) || handles_errors(clause)) return std::nullopt;
  if (clause.kind == Clause::Kind::For) {
    if (!clause.args.empty() && clause.args.size() <= 3 && std::ranges::all_of(clause.args, &Arg::is_integer))
      return std::nullopt;
    return "range takes from one to three integers; put a tensor in int()";
  }
  const Arg& condition = clause.args.at(0);
  if (clause.is_op && clause.kind == Clause::Kind::While && !condition.is_tensor())
    return "the condition of while_loop is a tensor";
  if (condition.is(Arg::Kind::Name) || condition.is_scalar()) return std::nullopt;
  return "a condition is a tensor or a number";
}

// A scope: the names that have been defined so far.
class Defined {
 public:
  explicit Defined(const Case& program, const Defined* outer = nullptr)
      : names_(program.names), defined_(names_.size()), numbers_(names_.size()), outer_(outer) {}

  bool has(NameId name) const { return exists(name) && defined_[name]; }

  bool is_number(NameId name) const { return numbers_[name]; }

  Problem define(NameId name, bool is_number) {
    if (!exists(name)) return use(name);
    for (const Defined* scope : {static_cast<const Defined*>(this), outer_}) {
      if (scope != nullptr && scope->has(name) && scope->is_number(name) != is_number)
        return fmt::format("{} names both a tensor and a number", quote(names_[name]));
    }
    defined_[name] = true;
    numbers_[name] = is_number;
    return name_problem(names_[name]);
  }

  Problem use(NameId name) const {
    if (has(name)) return std::nullopt;
    if (!exists(name)) return fmt::format("there is no name number {}", name);
    const bool outside = outer_ != nullptr && outer_->has(name);
    return fmt::format("{} is not defined{}", quote(names_[name]),
                       outside ? " in the function: list it in 'args'" : "");
  }

  Problem use(const std::vector<NameId>& names) const {
    for (const NameId name : names) {
      if (Problem problem = use(name)) return problem;
    }
    return std::nullopt;
  }

  Problem step(const Statement& statement) {
    Problem problem;
    for (const Clause& clause : statement.clauses) {
      if (!problem) problem = use(clause.args);
      if (!problem) problem = clause_problem(clause);
      if (!problem && clause.counter != kNoName) problem = define(clause.counter, true);
    }
    if (!problem) problem = use(statement.args);
    if (!problem && statement.out != kNoName) problem = use(std::vector{Arg::of_name(statement.out)});
    if (!problem) problem = signature_problem(statement, names_);
    for (const NameId result : statement.results) {
      if (!problem) problem = define(result, gives_number(statement));
    }
    return problem;
  }

 private:
  Problem use(const std::vector<Arg>& args) const {
    Problem problem;
    for_each_name(args, [&](const Arg& arg) {
      if (!problem) problem = use(arg.name());
      if (!problem && arg.holds_number != is_number(arg.name()))
        problem =
            fmt::format("{} is not a {}", quote(names_[arg.name()]), arg.holds_number ? "number" : "tensor");
    });
    return problem;
  }

  bool exists(NameId name) const { return name >= 0 && name < std::ssize(names_); }

  const std::vector<std::string>& names_;
  std::vector<bool> defined_;
  std::vector<bool> numbers_;
  const Defined* outer_;
};

Problem array_problem(const Array& array) {
  try {
    check_shape(array.shape);
  } catch (const EngineError& error) {
    return error.what();
  }
  if (std::ssize(array.data) == array.numel()) return std::nullopt;
  return fmt::format("shape {} needs {}, found {}", to_string(array.shape), counted(array.numel(), "element"),
                     array.data.size());
}

Problem check_inputs(const Case& program, Defined& scope) {
  const std::string* previous = nullptr;
  for (const Input& input : program.inputs) {
    if (Problem problem = scope.define(input.name, input.is_number)) return "inputs: " + *problem;
    const std::string& name = program.names[input.name];
    if (previous != nullptr && *previous >= name) return "inputs: the names must be unique and sorted";
    if (Problem problem = array_problem(input.value))
      return fmt::format("input {}: {}", quote(name), *problem);
    if (input.requires_grad && (is_integral(input.value.dtype) || input.is_number))
      return fmt::format("input {}: requires_grad: only floats and complex numbers have gradients",
                         quote(name));
    const Array& value = input.value;
    if (input.is_number &&
        (value.rank() != 0 || !DTypeSet{DType::Bool, DType::Int64, DType::Float64}.has(value.dtype) ||
         !std::isfinite(value.real(0))))
      return fmt::format("input {}: it is not a finite Python number", quote(name));
    previous = &name;
  }
  return std::nullopt;
}

int line_of(const std::vector<Statement>& statements, std::size_t index) {
  return statements[index].line != 0 ? statements[index].line : static_cast<int>(index) + 1;
}

Problem check_lines(std::string_view section, const std::vector<Statement>& statements, Defined& scope) {
  for (std::size_t i = 0; i < statements.size(); ++i) {
    if (Problem problem = scope.step(statements[i])) {
      return fmt::format("{} line {}: {}", section, line_of(statements, i), *problem);
    }
  }
  return std::nullopt;
}

Problem check_calls(const Case& program, const Defined& caller, Defined& function) {
  for (const NameId name : program.args) {
    if (Problem problem = caller.use(name)) return "args: " + *problem;
    if (function.has(name)) {
      return fmt::format("args: {} is listed twice; to pass its memory twice, make a view of it in 'setup'",
                         quote(program.names[name]));
    }
    function.define(name, caller.is_number(name));
  }
  for (std::size_t i = 0; i < program.warmup.size(); ++i) {
    const std::vector<NameId>& call = program.warmup[i];
    Problem problem = caller.use(call);
    if (!problem && call.size() != program.args.size()) {
      problem =
          fmt::format("passes {}, but 'args' has {}", counted(call.size(), "tensor"), program.args.size());
    }
    for (std::size_t at = 0; !problem && at < call.size(); ++at) {
      if (caller.is_number(call[at]) != caller.is_number(program.args[at]))
        problem = fmt::format("{} is passed for {}, but one is a number and the other is a tensor",
                              quote(program.names[call[at]]), quote(program.names[program.args[at]]));
    }
    if (problem) return fmt::format("warmup call {}: {}", i + 1, *problem);
  }
  return std::nullopt;
}

Problem check_between(const Case& program, Defined& caller) {
  for (std::size_t i = 0; i < program.between.size(); ++i) {
    if (!adds_hook(program.between[i]) || !program.between[i].clauses.empty())
      return fmt::format("between line {}: only hooks can be added between calls",
                         line_of(program.between, i));
  }
  return check_lines("between", program.between, caller);
}

Problem check_state(const Case& program, const Defined& caller) {
  for (const auto& [name, state] : program.state) {
    const auto at = std::ranges::find(program.args, name) - program.args.begin();
    const std::string quoted = quote(program.names[name]);
    if (at == std::ssize(program.args)) return fmt::format("state: {} is not among 'args'", quoted);
    if (caller.is_number(name) && (state == State::Buffer || state == State::Parameter))
      return fmt::format("state: {} is a number, so it can't be a {}", quoted, to_string(state));
    const auto is_input = [&](const std::vector<NameId>& call) {
      return std::ranges::count(program.inputs, call[at], &Input::name) > 0;
    };
    if (state == State::Parameter &&
        !(is_input(program.args) && std::ranges::all_of(program.warmup, is_input)))
      return fmt::format("state: {} is a parameter, so in each call it has to be one of the inputs", quoted);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> signature_problem(const Statement& statement, std::span<const std::string> names) {
  if (statement.op == nullptr) return "the statement has no op";
  const Signature op = signature_of(*statement.op);
  if ((op.calls & call_of(statement.form, statement.spelling)) == 0) {
    return fmt::format("'{}' has no such form or spelling", op.name);
  }
  if ((statement.form == Form::Out) != (statement.out != kNoName))
    return "'out' must be set for the out= form, and only for that form";
  if (statement.args.size() != op.parameters.size()) {
    return fmt::format("'{}' has {}, found {}", op.name, counted(op.parameters.size(), "parameter"),
                       counted(statement.args.size(), "argument"));
  }
  for (std::size_t i = 0; i < statement.args.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    const Arg& arg = statement.args[i];
    if (!is_given(arg)) {
      if (!is_given(parameter.default_value)) return fmt::format("argument '{}' is missing", parameter.name);
    } else if (!accepts(parameter, arg)) {
      return fmt::format("argument '{}' must be {}, found {}", parameter.name, expectation(parameter.type),
                         quote(print_arg(arg, names)));
    }
  }
  return spelling_problem(statement);
}

std::optional<std::string> verify_function(const Case& program, int return_line) {
  Case whole = program;
  for (const NameId name : program.args) whole.inputs.push_back({name, {DType::Bool, {0}}});
  std::ranges::sort(whole.inputs, {}, [&](const Input& input) { return whole.names[input.name]; });
  return verify(whole, return_line);
}

std::optional<std::string> verify(const Case& program, int return_line) {
  Defined caller(program);
  Defined function(program, &caller);
  if (Problem problem = check_inputs(program, caller)) return problem;
  if (Problem problem = check_lines("setup", program.setup, caller)) return problem;
  if (Problem problem = check_calls(program, caller, function)) return problem;
  if (Problem problem = check_between(program, caller)) return problem;
  if (Problem problem = check_lines("program", program.body, function)) return problem;
  if (Problem problem = function.use(program.returns)) {
    if (return_line == 0)
      return_line = program.body.empty() ? 1 : line_of(program.body, program.body.size() - 1) + 1;
    return fmt::format("program line {}: {}", return_line, *problem);
  }
  if (Problem problem = check_state(program, caller)) return problem;
  if (program.backward && !has_gradients(program)) return R"(backward: no input has "requires_grad": true)";
  for (const NameId name : program.returns) caller.define(name, function.is_number(name));
  return check_lines("after", program.after, caller);
}

}  // namespace conform
