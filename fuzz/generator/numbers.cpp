// Replaces a program's constants by Python numbers that are computed from sizes, arguments and tensor data.

#include "engine/eager/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/program/names.h"
#include "fuzz/generator/rewriter.h"

namespace conform {
namespace {

// {0} is a number, and {1} a small constant.
constexpr auto kArithmetic = std::to_array<std::string_view>(
    {"({0} + {1})", "({1} - {0})", "({0} * {1})", "({0} // {1})", "({0} % {1})", "({0} / {1})", "({0} * 0.5)",
     "(-{0})", "({0} ** 2)", "abs({0})", "min({0}, {1})", "max({0}, {1})"});
constexpr auto kTests =
    std::to_array<std::string_view>({"({0} > {1})", "({0} == 1)", "({0} != {1})", "(not {0})"});
constexpr auto kCasts = std::to_array<std::string_view>({"int({0})", "float({0})", "bool({0})"});

Array draw_scalar(Choices& choices, bool is_real) {
  const int number = choices.between(-2, 5);
  return is_real ? Array{DType::Float64, {}, {Number::of_real(number + 0.25 * choices.below(4))}}
                 : Array{DType::Int64, {}, {Number::of_integer(number)}};
}

// Once a number has changed between calls, compilers treat it as a variable instead of a constant.
std::string add_changing_argument(Rewriter& rewriter) {
  using namespace odds::python_numbers;
  Case& program = rewriter.program;
  const bool is_real = rewriter.choices.percent(kArgumentIsFloat);
  const auto number = std::ranges::find_if(program.inputs, &Input::is_number);
  if (number != program.inputs.end() && std::ranges::count(program.args, number->name) > 0 &&
      rewriter.choices.percent(kArgumentIsReused))
    return program.names[number->name];
  if (program.warmup.empty()) program.warmup.assign(rewriter.choices.below(4), program.args);
  std::string name =
      rewriter.add_argument({.value = draw_scalar(rewriter.choices, is_real), .is_number = true});
  for (std::vector<NameId>& call : program.warmup) {
    call.back() = intern(rewriter.new_name('k'), program.names);
    program.inputs.push_back(
        {.name = call.back(), .value = draw_scalar(rewriter.choices, is_real), .is_number = true});
  }
  return name;
}

std::string draw_source(Rewriter& rewriter, int line, bool reads_data) {
  using namespace odds::python_numbers;
  Choices& choices = rewriter.choices;
  if (reads_data) {
    const bool is_real = choices.percent(kItemIsFloat);
    return rewriter.add_argument(
               {.value = cast(draw_scalar(choices, is_real), is_real ? DType::Float32 : DType::Int64)}) +
           ".item()";
  }
  std::vector<Rewriter::Tensor> tensors = rewriter.tensors_before(line);
  std::erase_if(tensors, [](const Rewriter::Tensor& tensor) { return tensor.value.rank() == 0; });
  if (tensors.empty() || choices.percent(kFromArgument)) return add_changing_argument(rewriter);
  rewriter.program.dynamic |= choices.percent(kDynamicShapes);
  const Rewriter::Tensor tensor = rewriter.choices.pick(tensors);
  const bool is_torch = rewriter.dialect == Dialect::Torch;
  if (is_torch && choices.percent(kFromNumel)) return tensor.name + ".numel()";
  const int dim = choices.below(tensor.value.rank());
  const char* query = is_torch && choices.percent(kFromStride) ? "stride" : "size";
  return fmt::format("{}.{}({})", tensor.name, query, dim);
}

// A constant among a statement's arguments.
struct Constant {
  Arg* arg;
  bool is_free;  // The statement stays valid with other values.
};

void find_constants(Arg& arg, bool is_free, std::vector<Constant>& found) {
  if (arg.is(Arg::Kind::Int) || arg.is(Arg::Kind::Float))
    found.push_back({&arg, is_free || arg.is(Arg::Kind::Float)});
  if (arg.is(Arg::Kind::Complex)) return;
  for (Arg& item : arg.items) find_constants(item, is_free, found);
}

std::vector<Constant> constants_of(Statement& statement) {
  using enum Parameter::Type;
  std::vector<Constant> found;
  for (std::size_t i = 0; i < statement.args.size() && !is_python_op(statement); ++i) {
    const Parameter::Type type = statement.op->parameters[i].type;
    if (type != Dim && type != Dims && type != Data)
      find_constants(statement.args[i], type == Operand || type == Scalar, found);
  }
  return found;
}

bool compute_one_constant(Rewriter& rewriter) {
  using namespace odds::python_numbers;
  rewriter.analyze();
  std::vector<int> lines;
  for (int line = 0; line < rewriter.lines(); ++line) {
    if (!constants_of(rewriter.program.body[line]).empty()) lines.push_back(line);
  }
  if (lines.empty()) return false;
  int line = rewriter.choices.pick(lines);
  const int which =
      rewriter.choices.below(static_cast<int>(constants_of(rewriter.program.body[line]).size()));
  const auto constant = [&] { return constants_of(rewriter.program.body[line])[which]; };
  std::string name;
  const auto assign = [&](const std::string& expression) {
    const int before = rewriter.lines();
    name = rewriter.new_name('n');
    rewriter.insert(line, {name + " = " + expression});
    line += rewriter.lines() - before;
  };

  const bool reads_data = rewriter.choices.percent(kFromItem);
  if (reads_data && rewriter.dialect == Dialect::Torch && rewriter.choices.percent(kItemMayBreakGraph))
    rewriter.program.fullgraph = false;
  // In Paddle, a size or an `item()` is a tensor, which few ops accept as an axis or a count.
  const bool needs_python_number = rewriter.dialect == Dialect::Paddle && !constant().is_free &&
                                   rewriter.program.body[line].spelling != Spelling::Subscript;
  assign(needs_python_number ? add_changing_argument(rewriter) : draw_number(rewriter, line, reads_data));
  const Arg old = *constant().arg;
  const Analysis& analysis = rewriter.analyze();
  const Array* value = analysis.after(first_statement(rewriter.program, Step::Phase::Call) + line - 1,
                                      intern(name, rewriter.program.names));
  if (value == nullptr) return false;
  const auto whole = static_cast<std::int64_t>(value->real(0));
  if (old.is(Arg::Kind::Int) && value->dtype != DType::Int64 &&
      (!constant().is_free || rewriter.choices.percent(kCastBackToInt)))
    assign("int(" + name + ")");
  if (!constant().is_free && whole != old.integer) assign(fmt::format("{} + {}", name, old.integer - whole));
  *constant().arg = {.kind = Arg::Kind::Name,
                     .by_keyword = old.by_keyword,
                     .holds_number = true,
                     .integer = intern(name, rewriter.program.names)};
  return true;
}

}  // namespace

std::string draw_number(Rewriter& rewriter, int line, bool reads_data) {
  using namespace odds::python_numbers;
  std::string expression = draw_source(rewriter, line, reads_data);
  const auto maybe = [&](int percent, const auto& forms) {
    if (!rewriter.choices.percent(percent)) return;
    const std::string_view form = rewriter.choices.pick(forms);
    expression = fmt::format(fmt::runtime(form), expression, rewriter.choices.between(2, 4));
  };
  // This is the order in which people write them, and it applies each cast to each kind of number.
  maybe(kFirstArithmetic, kArithmetic);
  maybe(kTruthTest, kTests);
  maybe(kCast, kCasts);
  maybe(kSecondArithmetic, kArithmetic);
  return expression;
}

bool add_numbers(Rewriter& rewriter) {
  return compute_one_constant(rewriter) &&
         (rewriter.choices.percent(odds::python_numbers::kOnlyOneConstant) || compute_one_constant(rewriter));
}

}  // namespace conform
