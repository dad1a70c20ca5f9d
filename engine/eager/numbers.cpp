#include "engine/eager/numbers.h"

#include <algorithm>
#include <cmath>
#include <compare>

#include "engine/ops/exactness.h"
#include "engine/program/verifier.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

[[noreturn]] void refuse_operand(const char* why) { throw Illegal(Precondition::DType, why); }

std::optional<bool> compared(std::string_view symbol, std::partial_ordering order) {
  if (symbol == "==" || symbol == "!=") return std::is_eq(order) == (symbol == "==");
  if (symbol == "<" || symbol == "<=") return symbol == "<" ? std::is_lt(order) : std::is_lteq(order);
  if (symbol == ">" || symbol == ">=") return symbol == ">" ? std::is_gt(order) : std::is_gteq(order);
  return std::nullopt;
}

Arg apply_to_floats(double a, std::string_view symbol, double b) {
  if (symbol == "+") return Arg::of_float(a + b);
  if (symbol == "-") return Arg::of_float(a - b);
  if (symbol == "*") return Arg::of_float(a * b);
  if (symbol == "**") {
    if (!std::isfinite(std::pow(a, b))) throw Undefined("a power that is no finite float");
    return Arg::of_float(std::pow(a, b));
  }
  if (symbol != "/" && symbol != "//" && symbol != "%") refuse_operand("it takes no floats");
  if (b == 0) refuse_operand("division by zero");
  if (symbol == "/") return Arg::of_float(a / b);
  double rest = std::fmod(a, b);
  if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
  return Arg::of_float(symbol == "%" ? rest : std::round((a - rest) / b));
}

// Python's integers are unbounded but a compiler's are not, so overflowing int64 is undefined.
Arg apply_to_integers(std::int64_t a, std::string_view symbol, std::int64_t b) {
  constexpr std::int64_t kBits = 62;
  if (symbol == "+") return Arg::of_int(checked_add(a, b));
  if (symbol == "-") return Arg::of_int(checked_add(a, checked_mul(b, -1)));
  if (symbol == "*") return Arg::of_int(checked_mul(a, b));
  if (symbol == "&" || symbol == "|" || symbol == "^")
    return Arg::of_int(symbol == "&" ? a & b : symbol == "|" ? a | b : a ^ b);
  if (symbol == "//" || symbol == "%") {
    if (b == 0) refuse_operand("division by zero");
    if (b == -1) return Arg::of_int(symbol == "%" ? 0 : checked_mul(a, -1));
    const bool rounds_up = a % b != 0 && (a < 0) != (b < 0);
    return Arg::of_int(symbol == "%" ? a % b + (rounds_up ? b : 0) : a / b - (rounds_up ? 1 : 0));
  }
  const bool shifts = symbol == "<<" || symbol == ">>";
  if (!shifts && (symbol != "**" || b < 0))
    return apply_to_floats(static_cast<double>(a), symbol, static_cast<double>(b));
  if (b < 0) refuse_operand("a negative shift");
  if (b > kBits) signed_overflow();
  if (shifts) return Arg::of_int(symbol == ">>" ? a >> b : checked_mul(a, std::int64_t{1} << b));
  std::int64_t power = 1;
  for (std::int64_t i = 0; i < b; ++i) power = checked_mul(power, a);
  return Arg::of_int(power);
}

Arg apply_binary(const Arg& a, std::string_view name, const Arg& b) {
  const bool both_integers = !a.is(Arg::Kind::Float) && !b.is(Arg::Kind::Float);
  const std::partial_ordering order =
      both_integers ? std::partial_ordering(a.integer <=> b.integer) : a.as_real() <=> b.as_real();
  if (const std::optional<bool> truth = compared(name, order)) return Arg::of_bool(*truth);
  if (name == "min" || name == "max") return (name == "min" ? std::is_gt(order) : std::is_lt(order)) ? b : a;
  if (name == "and" || name == "or") return (a.as_real() != 0) == (name == "and") ? b : a;
  if (!both_integers) return apply_to_floats(a.as_real(), name, b.as_real());
  const Arg result = apply_to_integers(a.integer, name, b.integer);
  const bool is_logic =
      a.is(Arg::Kind::Bool) && b.is(Arg::Kind::Bool) && (name == "&" || name == "|" || name == "^");
  return is_logic ? Arg::of_bool(result.integer != 0) : result;
}

Arg apply_unary(std::string_view name, const Arg& a) {
  if (name.empty() || name == "item") return a;
  if (name == "bool" || name == "not ") return Arg::of_bool((a.as_real() != 0) == (name == "bool"));
  if (name == "float") return Arg::of_float(a.as_real());
  if (name == "int" && a.is(Arg::Kind::Float))
    return Arg::of_int(convert(Number::of_real(a.real), DType::Float64, DType::Int64).integer());
  if (name == "~") return apply_binary(a, "^", Arg::of_int(-1));
  return apply_binary(a, "*", Arg::of_int(name == "-" || (name == "abs" && a.as_real() < 0) ? -1 : 1));
}

// Answers a layout query such as `size` or `stride`. Returns nullopt if `name` is not one.
std::optional<Arg> query_layout(std::string_view name, const Layout& layout, const Arg& which) {
  if (name == "numel" || name == "dim") return Arg::of_int(name == "dim" ? layout.rank() : layout.numel());
  if (name == "storage_offset") return Arg::of_int(layout.offset);
  if (name == "is_contiguous") return Arg::of_bool(is_contiguous(layout));
  if (name != "size" && name != "stride" && name != "len") return std::nullopt;
  if (which.is(Arg::Kind::Float) || which.integer < -layout.rank() || which.integer >= layout.rank())
    throw Illegal(Precondition::Index, "the tensor has no such dimension");
  const int dim = static_cast<int>(which.integer + (which.integer < 0 ? layout.rank() : 0));
  if (name != "stride") return Arg::of_int(layout.shape[dim]);
  if (layout.shape[dim] < 2 || layout.numel() == 0) throw Undefined("a stride that is never stepped along");
  return Arg::of_int(layout.strides[dim]);
}

Arg number_of(const Statement& statement, const Interpreter& machine, Reliability& reliability) {
  const std::vector<Arg>& args = statement.args;
  const std::string_view name =
      statement.spelling == Spelling::Operator ? statement.op->symbol : statement.op->name;
  const Arg second = args.size() > 1 ? constant_of(args[1], machine, reliability) : Arg::of_int(0);
  if (args[0].is_tensor()) {
    if (const auto found = query_layout(name, machine.tensor(args[0].name()).layout, second)) return *found;
  }
  const Arg first = constant_of(args[0], machine, reliability);
  if (reliability == Reliability::Rounded && (name == "//" || name == "%"))
    reliability = Reliability::Unreliable;
  return args.size() > 1 ? apply_binary(first, name, second) : apply_unary(name, first);
}

}  // namespace

Arg constant_in(const Array& value) {
  if (value.dtype == DType::Bool) return Arg::of_bool(value.data[0].integer() != 0);
  return is_float(value.dtype) ? Arg::of_float(value.real(0)) : Arg::of_int(value.data[0].integer());
}

Arg constant_of(const Arg& arg, const Interpreter& machine, Reliability& reliability) {
  if (!arg.is(Arg::Kind::Name)) return arg;
  const Array value = machine.load(machine.tensor(arg.name()));
  if (value.numel() != 1) throw Illegal(Precondition::Shape, "only a tensor of one element is a number");
  if (is_complex(value.dtype)) throw Unsupported("the engine has no complex Python numbers");
  reliability = least_reliable(reliability, value.reliability);
  Arg constant = constant_in(value);
  constant.by_keyword = arg.by_keyword;
  return constant;
}

bool truth_of(const Arg& condition, const Interpreter& machine) {
  Reliability reliability = Reliability::Exact;
  const Arg value = constant_of(condition, machine, reliability);
  if (reliability != Reliability::Exact) throw Undefined("a branch that rounding could decide");
  return value.as_real() != 0;
}

Outcome run_python(const Statement& statement, const Interpreter& machine) {
  if (is_directive(statement)) return {};
  const std::vector<Arg>& args = statement.args;
  if (!gives_number(statement)) {
    const bool second = args.size() > 1 && truth_of(args[0], machine) == (statement.op->symbol == "and");
    const NameId picked = args[second ? 1 : 0].name();
    return {
        .effects = {{.kind = Effect::Kind::Same, .tensor = picked, .layout = machine.tensor(picked).layout}}};
  }
  Reliability reliability = Reliability::Exact;
  const Arg number = number_of(statement, machine, reliability);
  const bool real = number.is(Arg::Kind::Float);
  if (reliability == Reliability::Rounded && !real) reliability = Reliability::Unreliable;
  // A compiler may compute a Python float in the precision of the tensors that it is combined with.
  if (real && !is_small_fixed_point(number.real) && statement.spelling == Spelling::Operator)
    reliability = least_reliable(reliability, Reliability::Rounded);
  const DType dtype = real ? DType::Float64 : number.is(Arg::Kind::Bool) ? DType::Bool : DType::Int64;
  const bool sees_layout = statement.op->name == "stride" || statement.op->name == "is_contiguous";
  return {.effects = {{.layout = contiguous_layout(dtype, {}),
                       .value = {dtype,
                                 {},
                                 {real ? Number::of_real(number.real) : Number::of_integer(number.integer)},
                                 reliability}}},
          .guesses_layout = sees_layout && !machine.tensor(args[0].name()).order_known};
}

bool reads_elements(const Statement& statement) {
  return !query_layout(statement.op->name, contiguous_layout(DType::Bool, {2}), Arg::of_int(0));
}

bool takes_numbers(const Statement& statement) {
  bool takes = false;
  for_each_name(statement.args, [&](const Arg& arg) { takes |= arg.holds_number; });
  return takes;
}

Statement with_constants(Statement statement, const Interpreter& machine, Reliability& reliability) {
  for_each_name(statement.args, [&](Arg& arg) {
    if (arg.holds_number) arg = constant_of(arg, machine, reliability);
  });
  if (is_unreliable(reliability)) throw Undefined("a number that rounding could decide");
  if (!statement.op->unmodelled &&
      signature_problem(statement, std::vector<std::string>(machine.scope().size())))
    throw Unsupported("the engine has no model of it for a number of this type");
  return statement;
}

}  // namespace conform
