#pragma once

#include <compare>
#include <optional>
#include <span>

#include "engine/ops/draw.h"
#include "engine/ops/exactness.h"

namespace conform {

// An integer whose arithmetic throws Undefined on overflow.
struct Whole {
  std::int64_t value = 0;
  auto operator<=>(const Whole&) const = default;
  Whole operator+(Whole other) const { return {checked_add(value, other.value)}; }
  Whole operator*(Whole other) const { return {checked_mul(value, other.value)}; }
  Whole operator-() const { return {checked_mul(value, -1)}; }
  Whole operator-(Whole other) const { return *this + -other; }
};

// A pointwise op's arithmetic. Each function gets one element of each argument, in the dtype that the op
// computes in. None stands for no bound: the lowest value at an odd position, the highest at an even one.
struct Formula {
  enum class Result : std::uint8_t {
    Promoted,  // The operands' common dtype,
    Floating,  // or float32 if that is no float,
    Real,      // or float32 if that is complex.
    Bool,
  };
  enum class Exactness : std::uint8_t {
    Picks,    // Never rounds.
    Ring,     // Sums and products: exact while everything is tidy.
    Divides,  // As Ring, if the divisor is a power of two.
    Rounds,
  };

  double (*real)(const double*) = nullptr;
  Whole (*integer)(const Whole*) = nullptr;
  Complex (*complex)(const Complex*) = nullptr;
  Result result = Result::Promoted;
  Exactness exactness = Exactness::Ring;

  int promoting = 3;            // So many leading arguments take part in type promotion.
  int divisor = -1;             // The argument that divides.
  int mask = -1;                // The argument that is a bool tensor, whatever the others are.
  bool one_dtype = false;       // The tensors must be of one dtype.
  bool saturates = false;       // An infinite result becomes the dtype's largest number.
  bool never_cancels = false;   // It subtracts nothing, so its error is relative to its result.
  bool has_bounds = false;      // An integer past the range, on the side that None stands for, is None too.
  std::optional<int> identity;  // The second argument that changes nothing.
  void (*check)(const Call&, DType) = nullptr;  // Further preconditions.
};

// Fills in a formula's functions from one generic lambda, which may give a truth value.
template <class Lambda>
Formula over_reals(Lambda /*stateless*/, Formula formula = {}) {
  formula.real = [](const double* x) { return static_cast<double>(Lambda()(x)); };
  formula.integer = [](const Whole* x) { return Whole{Lambda()(x)}; };
  return formula;
}
template <class Lambda>
Formula over_numbers(Lambda lambda, Formula formula = {}) {
  formula.complex = [](const Complex* x) { return Complex(Lambda()(x)); };
  return over_reals(lambda, formula);
}

// The formula on these arguments, which are tensors, scalars or None.
Array apply_formula(Call& call, const Formula& formula, std::span<const Arg* const> args);

// Completes a record with the kernel and, unless it has its own, the draw that all pointwise ops share.
Op pointwise(Op op, const Formula& formula);

// Draws a pointwise op's further operands.
void draw_operands(Draw& draw);

}  // namespace conform
