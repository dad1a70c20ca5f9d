#include <numbers>

#include "engine/ops/families/families.h"
#include "engine/ops/pointwise.h"

namespace conform {
namespace {

using enum Formula::Result;
using enum Formula::Exactness;
using Reals = const double*;
using Function = double (*)(Reals);

constexpr Calls kAll = kEveryForm | kInPlaceFunction;
constexpr Calls kNoOut = kByName | kBothInPlace;

// A math function of one tensor, which returns floats for integer operands. `torch` and `paddle` are the ways
// in which each framework can call it.
Op smooth(std::string_view name, Calls torch, Calls paddle, Function function, Formula formula = {}) {
  formula.real = function;
  formula.result = Floating;
  formula.exactness = Rounds;
  return pointwise({.name = name,
                    .signature = "Tensor input",
                    .torch = {torch, kNoComplex},
                    .paddle = {paddle, kWide, {}, 0, "(x)"}},
                   formula);
}

// A rounding function, which returns integer operands unchanged.
Op rounding(std::string_view name, Variant paddle, Function function) {
  return pointwise(
      {.name = name,
       .signature = "Tensor input",
       .traits = kDiscontinuous,
       .torch = strictly(kAll, kReals),
       .paddle = paddle},
      {.real = function, .integer = [](const CheckedInt* x) { return x[0]; }, .exactness = NeverRounds});
}

Op of_two(Op op, Function function) {
  op.signature = "Tensor input, Tensor other";
  return pointwise(std::move(op),
                   {.real = function, .result = Floating, .exactness = Rounds, .one_dtype = true});
}

Op sign(std::string_view name, Variant torch, Variant paddle) {
  return pointwise(
      {.name = name, .signature = "Tensor input", .traits = kDiscontinuous, .torch = torch, .paddle = paddle},
      over_reals(
          [](auto x) {
            using T = std::remove_cvref_t<decltype(*x)>;
            return x[0] > T() ? T{1} : x[0] < T() ? T{-1} : T();
          },
          {.exactness = NeverRounds}));
}

constexpr double kPi = std::numbers::pi;

}  // namespace

std::vector<Op> function_ops() {
  return {
      smooth("sqrt", kAll, kEveryForm, [](Reals x) { return std::sqrt(*x); }, {.never_cancels = true}),
      smooth("rsqrt", kAll, kEveryForm, [](Reals x) { return 1 / std::sqrt(*x); }, {.never_cancels = true}),
      smooth("exp", kAll, kEveryForm, [](Reals x) { return std::exp(*x); }, {.never_cancels = true}),
      smooth("exp2", kAll, 0, [](Reals x) { return std::exp2(*x); }, {.never_cancels = true}),
      smooth("expm1", kAll, kByName | kOut | kInPlaceFunction, [](Reals x) { return std::expm1(*x); }),
      smooth("log", kAll, kAll, [](Reals x) { return std::log(*x); }),
      smooth("log2", kAll, kAll, [](Reals x) { return std::log2(*x); }),
      smooth("log10", kAll, kAll, [](Reals x) { return std::log10(*x); }),
      smooth("log1p", kAll, kAll, [](Reals x) { return std::log1p(*x); }),
      smooth("sin", kAll, kAll, [](Reals x) { return std::sin(*x); }),
      smooth("cos", kAll, kAll, [](Reals x) { return std::cos(*x); }),
      smooth("tan", kAll, kNoOut, [](Reals x) { return std::tan(*x); }),
      smooth("asin", kAll, kNoOut, [](Reals x) { return std::asin(*x); }),
      smooth("acos", kAll, kAll, [](Reals x) { return std::acos(*x); }),
      smooth("atan", kAll, kNoOut, [](Reals x) { return std::atan(*x); }),
      smooth("sinh", kAll, kAll, [](Reals x) { return std::sinh(*x); }),
      smooth("cosh", kAll, kAll, [](Reals x) { return std::cosh(*x); }),
      smooth("tanh", kAll, kAll, [](Reals x) { return std::tanh(*x); }),
      smooth("asinh", kAll, kNoOut, [](Reals x) { return std::asinh(*x); }),
      smooth("acosh", kAll, kAll, [](Reals x) { return std::acosh(*x); }),
      smooth("atanh", kAll, kAll, [](Reals x) { return std::atanh(*x); }),
      smooth("sigmoid", kAll, kEveryForm, [](Reals x) { return 1 / (1 + std::exp(-*x)); }),
      smooth("erf", kAll, kByName | kInPlaceFunction, [](Reals x) { return std::erf(*x); }),
      smooth("erfc", kAll, 0, [](Reals x) { return std::erfc(*x); }),
      smooth("lgamma", kEveryForm, kNoOut,
             [](Reals x) {
               int sign = 0;  // Plain lgamma stores the sign in a global, which would be a data race.
               return lgamma_r(*x, &sign);
             }),
      smooth("i0", kAll, kNoOut,
             [](Reals x) {
               return std::abs(*x) < 700 ? std::cyl_bessel_i(0.0, std::abs(*x)) : HUGE_VAL * *x * *x;
             }),
      smooth("logit", kAll, kNoOut, [](Reals x) { return std::log(*x / (1 - *x)); }),
      smooth("sinc", kAll, 0, [](Reals x) { return *x == 0 ? 1 : std::sin(kPi * *x) / (kPi * *x); }),
      smooth("deg2rad", kAll, kByName, [](Reals x) { return *x * kPi / 180; }),
      smooth("rad2deg", kAll, kByName, [](Reals x) { return *x * 180 / kPi; }),

      rounding("floor", {kEveryForm, kReals, {}, 0, "(x)"}, [](Reals x) { return std::floor(*x); }),
      rounding("ceil", {kEveryForm, kReals, {}, 0, "(x)"}, [](Reals x) { return std::ceil(*x); }),
      rounding("round", {kEveryForm, kWide, {}, 0, "(x)"}, [](Reals x) { return std::nearbyint(*x); }),
      rounding("trunc", {kNoOut, kWide}, [](Reals x) { return std::trunc(*x); }),
      pointwise({.name = "frac",
                 .signature = "Tensor input",
                 .traits = kDiscontinuous,
                 .torch = strictly(kAll, kFloats),
                 .paddle = {kAll, kWideFloats, {}, 0, "(x)"}},
                {.real = [](Reals x) { return *x - std::trunc(*x); }}),
      sign("sign", strictly(kEveryForm, kNoComplex), {kByName | kOut, kWide, {}, 0, "(x)"}),
      sign("sgn", {kEveryForm, kNoComplex}, {kByName, kWideFloats, {}, 0, "(x)"}),

      of_two({.name = "atan2",
              .torch = strictly(kEveryForm, kNoComplex),
              .paddle = {kByName, kWideFloats, {}, 0, "(x, y)"}},
             [](Reals x) { return std::atan2(x[0], x[1]); }),
      of_two({.name = "hypot",
              .torch = strictly(kEveryForm, kFloats),
              .paddle = {kNoOut, kWideFloats, {}, kComposite, "(x, y)"}},
             [](Reals x) { return std::hypot(x[0], x[1]); }),
      of_two({.name = "ldexp",
              .torch = {kAll, kWideFloats, {}, kComposite},
              .paddle = {kNoOut, kWideFloats, {}, kOutOfPlaceRewriteFails, "(x, y)"}},
             [](Reals x) { return x[0] * std::exp2(x[1]); }),
      of_two({.name = "xlogy", .torch = strictly(kAll, kNoComplex)},
             [](Reals x) { return x[0] == 0 && !std::isnan(x[1]) ? 0 : x[0] * std::log(x[1]); }),
      of_two({.name = "logaddexp",
              .torch = {kByName | kOut, kFloats, kBool | kInts},
              .paddle = {kByName, kWideFloats, {}, 0, "(x, y)"}},
             [](Reals x) {
               if (std::isinf(x[0]) && x[0] == x[1]) return x[0];
               return std::max(x[0], x[1]) + std::log1p(std::exp(-std::abs(x[0] - x[1])));
             }),
  };
}

}  // namespace conform
