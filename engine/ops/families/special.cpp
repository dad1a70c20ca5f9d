#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "engine/ops/families/families.h"
#include "engine/ops/pointwise.h"

// The rarer pointwise functions, most of which Eigen computes.
namespace conform {
namespace {

using enum Formula::Result;
using enum Formula::Exactness;
using Reals = const double*;

// Frameworks differ in what these functions give at their poles and outside their domain.
double positive(double x) {
  if (!(x > 0 && x < 1e3)) not_modelled("an argument that is not between 0 and 1000");
  return x;
}

Op special(Op op, double (*function)(Reals), int promoting = 1) {
  return pointwise(
      std::move(op),
      {.real = function, .result = Floating, .exactness = Rounds, .promoting = promoting, .one_dtype = true});
}

int order(double n) {
  if (n < 1 || n > 3) not_modelled("an order that is not 1, 2 or 3");
  return static_cast<int>(n);
}
void draw_order(Draw& draw) { draw.set(1, draw.between(1, 2)); }

double mvlgamma(Reals x) {
  double total = order(x[1]) * (x[1] - 1) / 4 * std::log(std::numbers::pi);
  for (int i = 0; i < order(x[1]); ++i) total += Eigen::numext::lgamma(positive(x[0] - i / 2.0));
  return total;
}

double nextafter(Reals x) {
  if (x[0] == 0) not_modelled("the subnormal neighbour of 0");
  return std::nextafter(x[0], x[1]);
}

}  // namespace

std::vector<Op> special_ops() {
  constexpr std::string_view kTwo = "Tensor input, Tensor other";
  constexpr Variant kTorch = {kEveryForm, kWideFloats};
  constexpr Calls kPaddle = kByName | kInPlace;
  return {
      special({.name = "digamma",
               .signature = "Tensor input",
               .torch = kTorch,
               .paddle = {kPaddle, kWideFloats, {}, 0, "(x)"}},
              [](Reals x) { return Eigen::numext::digamma(positive(*x)); }),
      special({.name = "gammaln",
               .signature = "Tensor input",
               .paddle = {kPaddle, kWideFloats, {}, 0, "(x)"},
               .alias_of = "lgamma"},
              [](Reals x) { return Eigen::numext::lgamma(positive(*x)); }),
      special({.name = "erfinv",
               .signature = "Tensor input",
               .torch = kTorch,
               .paddle = {kPaddle, kWideFloats, {}, 0, "(x)"}},
              [](Reals x) { return *x == 0 ? 0 : Eigen::numext::ndtri((*x + 1) / 2) / std::numbers::sqrt2; }),
      special(
          {.name = "polygamma",
           .signature = "Tensor input, Int n",
           .draw = draw_order,
           .torch = {kMethod | kInPlace, kWideFloats},
           .paddle = {kPaddle, kWideFloats, {}, 0, "(x, n)"}},
          [](Reals x) { return Eigen::numext::polygamma(static_cast<double>(order(x[1])), positive(x[0])); }),
      special({.name = "mvlgamma",
               .signature = "Tensor input, Int p",
               .draw = draw_order,
               .torch = {kPaddle, kWideFloats, {}, kComposite},
               .paddle = {kPaddle, kWideFloats, {}, kDenseWrites, "multigammaln(x, p)"}},
              mvlgamma),
      special(
          {.name = "igamma",
           .signature = kTwo,
           .torch = kTorch,
           .paddle = {kPaddle, kWideFloats, {}, kComposite | kDenseWrites, "gammainc(x, y)"}},
          [](Reals x) { return Eigen::numext::igamma(positive(x[0]), positive(x[1])); }, 2),
      special(
          {.name = "igammac",
           .signature = kTwo,
           .torch = kTorch,
           .paddle = {kPaddle, kWideFloats, {}, kComposite | kDenseWrites, "gammaincc(x, y)"}},
          [](Reals x) { return Eigen::numext::igammac(positive(x[0]), positive(x[1])); }, 2),
      special(
          {.name = "float_power",
           .signature = "Tensor input, Operand exponent",
           .torch = {kEveryForm, {DType::Float64}}},
          [](Reals x) { return std::pow(x[0], x[1]); }, 2),
      pointwise({.name = "nextafter",
                 .signature = kTwo,
                 .traits = kDiscontinuous,
                 .torch = {kEveryForm, {DType::Float64}},
                 .paddle = {kByName, {DType::Float64}, {}, 0, "(x, y)"}},
                {.real = nextafter, .exactness = NeverRounds, .one_dtype = true}),
      pointwise({.name = "conj_physical",
                 .signature = "Tensor input",
                 .torch = {kEveryForm | kInPlaceFunction, kComplex},
                 .paddle = {kByName, kComplex, {}, 0, "conj(x)"}},
                {.complex = [](const Complex* x) { return std::conj(*x); }, .exactness = NeverRounds}),
  };
}

}  // namespace conform
