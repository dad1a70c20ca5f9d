#include <numeric>

#include "engine/ops/families/families.h"
#include "engine/ops/pointwise.h"

namespace conform {
namespace {

bool holds_nan(double x) { return std::isnan(x); }
bool holds_nan(CheckedInt /*x*/) { return false; }

using enum Formula::Result;
using enum Formula::Exactness;

constexpr std::string_view kUnary = "Tensor input";
constexpr std::string_view kBinary = "Operand input, Operand other";
constexpr std::string_view kTensors = "Tensor input, Tensor other";
constexpr std::string_view kScaled = "Operand input, Operand other, *, Scalar alpha=1";
constexpr std::string_view kFused = "Tensor input, Tensor tensor1, Tensor tensor2, *, Scalar value=1";
constexpr Calls kArithmetic = kEveryForm | kOperators;
constexpr Quirks kElementwise = kTensorsOnly | kPromotes;

void check_alpha(const Call& call, DType dtype) {
  if (call.op().parameters.size() < 3) return;
  if (call.arg(2).is(Arg::Kind::Bool) || (call.paddle() && is_integral(dtype) && call.arg(2).integer != 1)) {
    not_modelled("this alpha");
  }
  if (call.arg(2).is(Arg::Kind::Float) && is_integral(dtype)) {
    reject(Precondition::DType, "alpha is a float, and the tensors are {}", to_string(dtype));
  }
}

void check_subtraction(const Call& call, DType dtype) {
  bool any_bool = call.arg(0).is(Arg::Kind::Bool) || call.arg(1).is(Arg::Kind::Bool);
  for_each_name(call.statement().args,
                [&](const Arg& name) { any_bool |= call.layout(name).dtype == DType::Bool; });
  if (any_bool && !call.paddle()) reject(Precondition::DType, "not defined for bool");
  check_alpha(call, dtype);
}

// Quotients that round towards zero, or down.
CheckedInt truncated(CheckedInt a, CheckedInt b) {
  return b.value == -1 ? -a : CheckedInt{a.value / b.value};
}
CheckedInt floored(CheckedInt a, CheckedInt b) {
  const CheckedInt quotient = truncated(a, b);
  return quotient * b != a && (a.value < 0) != (b.value < 0) ? quotient - CheckedInt{1} : quotient;
}

CheckedInt power(const CheckedInt* x) {
  if (x[1].value < 0) not_modelled("a negative integer exponent");
  if (x[0].value >= -1 && x[0].value <= 1) {
    return x[1].value == 0 ? CheckedInt{1} : x[1].value % 2 == 0 ? x[0] * x[0] : x[0];
  }
  CheckedInt result{1};
  for (std::int64_t i = 0; i < x[1].value; ++i) result = result * x[0];
  return result;
}

void check_power(const Call& call, DType dtype) {
  if (call.paddle() && call.in_place() && !call.arg(1).is_scalar())
    not_modelled("a tensor exponent in place");
  if (!call.paddle() && is_integral(dtype) && call.arg(1).is(Arg::Kind::Int) && call.arg(1).integer < 0) {
    reject(Precondition::DType, "an integer has no negative powers");
  }
}

void draw_power(Draw& draw) {
  const bool tensor = !(draw.paddle() && draw.writes()) && draw.percent(20);
  draw.set(1, tensor ? draw.index(draw.shape(), 0, 4, false, draw.self().dtype)
                     : Arg::of_int(draw.no_op() ? 1 : draw.below(4)));
}

void check_weight(const Call& call, DType /*dtype*/) {
  if (call.paddle() && call.arg(2).is_scalar() && !call.arg(2).is(Arg::Kind::Float))
    not_modelled("a weight that is no float");
}

// The maximum or minimum of two values. It propagates NaN, or ignores NaN if `Skip` is set.
template <bool Largest, bool Skip = false>
Formula extremum() {
  return over_reals(
      [](auto x) {
        const bool first_is_nan = holds_nan(x[0]);
        if (first_is_nan || holds_nan(x[1])) return first_is_nan != Skip ? x[0] : x[1];
        return (x[0] < x[1]) == Largest ? x[1] : x[0];
      },
      {.exactness = NeverRounds});
}

void check_bounds(const Call& call, DType dtype) {
  if (call.paddle() && call.in_place() && is_integral(dtype) && !(call.given(1) && call.given(2))) {
    not_modelled("an open bound in place, which Paddle overflows for integers,");
  }
  if (!call.given(1) && !call.given(2)) {
    if (call.paddle()) not_modelled("a call without bounds");
    reject(Precondition::Shape, "needs min or max");
  }
  const bool tensors = call.arg(1).is(Arg::Kind::Name) || call.arg(2).is(Arg::Kind::Name);
  if (tensors && (call.paddle() || call.arg(1).is_scalar() || call.arg(2).is_scalar()))
    not_modelled("these bounds");
  const auto bound = [&](int i) { return call.arg(i).as_real(); };
  if (call.paddle() && call.given(1) && call.given(2) && bound(1) > bound(2)) not_modelled("min above max");
}

void draw_bounds(Draw& draw) {
  const DType dtype = draw.self().dtype;
  const bool tensors = !draw.paddle() && draw.percent(20);
  const int which = draw.below(3);
  const auto bound = [&](int low, int high) {
    if (tensors) return draw.tensor(dtype, draw.shape());
    return which == 0 || draw.paddle() ? Arg::of_int(draw.between(low, high)) : draw.scalar(dtype);
  };
  if (which != 1) draw.set(1, bound(0, 2));
  if (which != 2) draw.set(2, bound(2, 6));
}

CheckedInt magnitude(CheckedInt x) { return x.value < 0 ? -x : x; }

// For gcd and lcm, whose kernels first take absolute values. That overflows for a signed dtype's lowest
// value.
Op over_magnitudes(Op op, const Formula& formula) {
  op = pointwise(std::move(op), formula);
  op.kernel = [](Call& call) {
    const std::array args = {&call.arg(0), &call.arg(1)};
    call.give(apply_formula(call, *call.op().formula, args));
    for (const Arg* arg : args) {
      const Array& operand = call.array(*arg);
      for (const Number number : operand.data) {
        if (!in_range(operand.dtype, magnitude({number.integer()}).value)) signed_overflow();
      }
    }
  };
  return op;
}

std::vector<Op> sums_and_products() {
  return {
      pointwise(
          {.name = "add",
           .signature = kScaled,
           .symbol = "+",
           .torch = {kArithmetic},
           .paddle = {kArithmetic, kWide | kSmallInts | kComplex, {}, kElementwise, "add(x, y, *, alpha)"}},
          over_numbers([](auto x) { return x[0] + x[2] * x[1]; },
                       {.promoting = 2, .identity = 0, .check = check_alpha})),
      pointwise({.name = "sub",
                 .signature = kScaled,
                 .symbol = "-",
                 .torch = {kArithmetic, kNumbers},
                 .paddle = {kArithmetic | kInPlaceFunction,
                            kWide | kComplex,
                            {},
                            kElementwise,
                            "subtract(x, y, *, alpha)"}},
                over_numbers([](auto x) { return x[0] - x[2] * x[1]; },
                             {.promoting = 2, .identity = 0, .check = check_subtraction})),
      pointwise(
          {.name = "mul",
           .signature = kBinary,
           .symbol = "*",
           .torch = {kArithmetic},
           .paddle = {kArithmetic | kInPlaceFunction, kWide | kComplex, {}, kElementwise, "multiply(x, y)"}},
          over_numbers([](auto x) { return x[0] * x[1]; }, {.never_cancels = true, .identity = 1})),
      pointwise({.name = "neg",
                 .signature = kUnary,
                 .symbol = "-",
                 .torch = strictly(kEveryForm | kInPlaceFunction | kOperator, kNumbers),
                 .paddle = {kByName | kBothInPlace | kOperator, kWide | kComplex, {}, 0, "neg(x)"}},
                over_numbers([](auto x) { return -x[0]; }, {.exactness = NeverRounds})),
      pointwise({.name = "square",
                 .signature = kUnary,
                 .torch = {kEveryForm | kInPlaceFunction, kNumbers},
                 .paddle = {kByName | kBothInPlace, kWide, {}, 0, "square(x)"}},
                over_numbers([](auto x) { return x[0] * x[0]; }, {.never_cancels = true})),
      pointwise({.name = "addcmul", .signature = kFused, .torch = strictly(kEveryForm, kNumbers)},
                over_numbers([](auto x) { return x[0] + x[3] * x[1] * x[2]; })),
      pointwise({.name = "lerp",
                 .signature = "Tensor input, Tensor end, Operand weight",
                 .torch = {kEveryForm, kFloats, kBool | kInts},
                 .paddle = {kByName | kInPlace, kWideFloats, {}, kNeedsRank, "lerp(x, y, weight)"}},
                {.real = [](const double* x) { return x[0] + x[2] * (x[1] - x[0]); },
                 .one_dtype = true,
                 .check = check_weight}),
      pointwise({.name = "scale",
                 .signature = "Tensor input, Scalar scale=1, Scalar bias=0",
                 .paddle = {kByName | kInPlace, kWide, {}, 0, "scale(x, scale, bias)"}},
                over_reals([](auto x) { return x[0] * x[1] + x[2]; }, {.promoting = 1})),
      pointwise({.name = "pow",
                 .signature = "Operand input, Operand exponent",
                 .symbol = "**",
                 .draw = draw_power,
                 .torch = {kArithmetic, kReals},
                 .paddle = {kArithmetic | kInPlaceFunction, kWide, {}, 0, "pow(x, y)"}},
                {.real = [](const double* x) { return std::pow(x[0], x[1]); },
                 .integer = power,
                 .exactness = Rounds,
                 .check = check_power}),
  };
}

std::vector<Op> quotients() {
  return {
      pointwise({.name = "div",
                 .signature = kBinary,
                 .symbol = "/",
                 .torch = {kArithmetic},
                 .paddle = {kArithmetic | kInPlaceFunction, kWide, {}, kElementwise, "divide(x, y)"}},
                {.real = [](const double* x) { return x[0] / x[1]; },
                 .complex = [](const Complex* x) { return x[0] / x[1]; },
                 .result = Floating,
                 .exactness = Divides,
                 .divisor = 1,
                 .never_cancels = true,
                 .identity = 1}),
      pointwise({.name = "reciprocal",
                 .signature = kUnary,
                 .torch = {kEveryForm | kInPlaceFunction, kNoComplex},
                 .paddle = {kByName | kInPlace, kWide, {}, 0, "reciprocal(x)"}},
                {.real = [](const double* x) { return 1 / x[0]; },
                 .result = Floating,
                 .exactness = Divides,
                 .divisor = 0,
                 .never_cancels = true}),
      pointwise({.name = "addcdiv", .signature = kFused, .torch = {kEveryForm, kFloats}},
                {.real = [](const double* x) { return x[0] + x[3] * x[1] / x[2]; },
                 .exactness = Divides,
                 .divisor = 2,
                 .one_dtype = true}),
      pointwise(
          {.name = "floor_divide",
           .signature = kBinary,
           .traits = kDiscontinuous,
           .symbol = "//",
           .torch = strictly(kArithmetic, kReals),
           .paddle =
               {kArithmetic | kInPlaceFunction, kWide, {}, kTensorsOnly | kNeedsRank, "floor_divide(x, y)"}},
          {.real = [](const double* x) { return std::floor(x[0] / x[1]); },
           .integer = [](const CheckedInt* x) { return floored(x[0], x[1]); },
           .exactness = Divides,
           .divisor = 1}),
      pointwise({.name = "remainder",
                 .signature = kBinary,
                 .traits = kDiscontinuous,
                 .symbol = "%",
                 .torch = strictly(kArithmetic, kReals),
                 .paddle = {kArithmetic | kInPlaceFunction, kWide, {}, kTensorsOnly, "remainder(x, y)"}},
                {.real = [](const double* x) { return x[0] - x[1] * std::floor(x[0] / x[1]); },
                 .integer = [](const CheckedInt* x) { return x[0] - x[1] * floored(x[0], x[1]); },
                 .exactness = Divides,
                 .divisor = 1}),
      pointwise({.name = "fmod",
                 .signature = "Tensor input, Operand other",
                 .traits = kDiscontinuous,
                 .torch = strictly(kEveryForm, kReals)},
                {.real = [](const double* x) { return std::fmod(x[0], x[1]); },
                 .integer = [](const CheckedInt* x) { return x[0] - x[1] * truncated(x[0], x[1]); },
                 .exactness = Divides,
                 .divisor = 1}),
      over_magnitudes({.name = "gcd",
                       .signature = kTensors,
                       .torch = strictly(kEveryForm | kInPlaceFunction, kInts),
                       .paddle = {kByName | kBothInPlace, kWideInts, {}, 0, "gcd(x, y)"}},
                      {.integer =
                           [](const CheckedInt* x) {
                             return CheckedInt{std::gcd(magnitude(x[0]).value, magnitude(x[1]).value)};
                           }}),
      over_magnitudes({.name = "lcm",
                       .signature = kTensors,
                       .torch = strictly(kEveryForm | kInPlaceFunction, kInts),
                       .paddle = {kByName | kBothInPlace, kWideInts, {}, 0, "lcm(x, y)"}},
                      {.integer =
                           [](const CheckedInt* x) {
                             const std::int64_t divisor =
                                 std::gcd(magnitude(x[0]).value, magnitude(x[1]).value);
                             return divisor == 0 ? CheckedInt()
                                                 : magnitude(CheckedInt{x[0].value / divisor} * x[1]);
                           }}),
  };
}

std::vector<Op> choices() {
  return {
      pointwise({.name = "abs",
                 .signature = kUnary,
                 .torch = strictly(kEveryForm | kInPlaceFunction, kNumbers),
                 .paddle = {kEveryForm | kInPlaceFunction, kWide, {}, 0, "abs(x)"}},
                {.real = [](const double* x) { return std::abs(x[0]); },
                 .integer = [](const CheckedInt* x) { return magnitude(x[0]); },
                 .complex = [](const Complex* x) { return Complex(std::abs(x[0])); },
                 .result = Real,
                 .exactness = NeverRounds}),
      pointwise({.name = "maximum",
                 .signature = kTensors,
                 .torch = strictly(kByName | kOut, kNoComplex),
                 .paddle = {kByName | kOut, kWide, {}, kPromotes, "maximum(x, y)"}},
                extremum<true>()),
      pointwise({.name = "minimum",
                 .signature = kTensors,
                 .torch = strictly(kByName | kOut, kNoComplex),
                 .paddle = {kByName | kOut, kWide, {}, kPromotes, "minimum(x, y)"}},
                extremum<false>()),
      pointwise({.name = "fmax",
                 .signature = kTensors,
                 .torch = strictly(kByName | kOut, kNoComplex),
                 .paddle = {kByName, kWide, {}, 0, "fmax(x, y)"}},
                extremum<true, true>()),
      pointwise({.name = "fmin",
                 .signature = kTensors,
                 .torch = strictly(kByName | kOut, kNoComplex),
                 .paddle = {kByName, kWide, {}, 0, "fmin(x, y)"}},
                extremum<false, true>()),
      pointwise({.name = "clamp_min",
                 .signature = "Tensor input, Operand min",
                 .torch = {kEveryForm | kInPlaceFunction, kReals, kComplex}},
                extremum<true>()),
      pointwise({.name = "clamp_max",
                 .signature = "Tensor input, Operand max",
                 .torch = {kEveryForm | kInPlaceFunction, kReals, kComplex}},
                extremum<false>()),
      pointwise({.name = "clamp",
                 .signature = "Tensor input, Operand min=None, Operand max=None",
                 .draw = draw_bounds,
                 .torch = {kEveryForm | kInPlaceFunction, kReals, kComplex},
                 .paddle = {kEveryForm, kWide, {}, 0, "clip(x, min, max)"}},
                over_reals(
                    [](auto x) {
                      if (holds_nan(x[1]) || holds_nan(x[2])) return x[1] + x[2];
                      return std::min(std::max(x[0], x[1]), x[2]);
                    },
                    {.exactness = NeverRounds, .has_bounds = true, .check = check_bounds})),
      pointwise({.name = "relu",
                 .signature = kUnary,
                 .torch = strictly(kByName | kBothInPlace, kReals),
                 .paddle = {kFunction | kInPlaceFunction, kWideFloats, {}, 0, "nn.functional.relu(x)"}},
                over_reals([](auto x) { return std::max(x[0], {}); }, {.exactness = NeverRounds})),
      pointwise(
          {.name = "nan_to_num",
           .signature = "Tensor input, Scalar nan=0.0, Scalar posinf=None, Scalar neginf=None",
           .torch = {kEveryForm | kInPlaceFunction, kFloats},
           .paddle = {kByName | kBothInPlace, kWideFloats, {}, 0, "nan_to_num(x, nan, posinf, neginf)"}},
          {.real =
               [](const double* x) {
                 return std::isfinite(x[0]) ? x[0] : std::isnan(x[0]) ? x[1] : x[0] > 0 ? x[2] : x[3];
               },
           .exactness = NeverRounds,
           .promoting = 1,
           .saturates = true}),
      pointwise({.name = "copysign",
                 .signature = "Tensor input, Operand other",
                 .traits = kDiscontinuous,
                 .torch = strictly(kEveryForm, kNoComplex),
                 .paddle = {kByName | kBothInPlace, kWideFloats, {}, kTensorsOnly, "copysign(x, y)"}},
                {.real = [](const double* x) { return std::copysign(x[0], x[1]); },
                 .result = Floating,
                 .exactness = NeverRounds}),
      pointwise({.name = "heaviside",
                 .signature = "Tensor input, Tensor values",
                 .traits = kDiscontinuous,
                 .torch = strictly(kEveryForm, kNoComplex),
                 .paddle = {kByName, kWide, {}, 0, "heaviside(x, y)"}},
                over_reals(
                    [](auto x) {
                      using T = std::remove_cvref_t<decltype(*x)>;
                      return x[0] == T() ? x[1] : x[0] > T() ? T{1} : T();
                    },
                    {.exactness = NeverRounds, .one_dtype = true})),
  };
}

}  // namespace

std::vector<Op> arithmetic_ops() { return joined({sums_and_products(), quotients(), choices()}); }

}  // namespace conform
