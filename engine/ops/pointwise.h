#pragma once

#include <compare>
#include <optional>
#include <span>

#include "engine/ops/draw.h"
#include "engine/ops/exactness.h"

namespace conform {

// An integer whose arithmetic throws Undefined on overflow.
struct CheckedInt {
  std::int64_t value = 0;
  auto operator<=>(const CheckedInt&) const = default;
  CheckedInt operator+(CheckedInt other) const { return {checked_add(value, other.value)}; }
  CheckedInt operator*(CheckedInt other) const { return {checked_mul(value, other.value)}; }
  CheckedInt operator-() const { return {checked_mul(value, -1)}; }
  CheckedInt operator-(CheckedInt other) const { return *this + -other; }
};

// A pointwise op's arithmetic. Each function receives one element of each argument, in the dtype that the op
// computes in. None means "no bound", as in `clamp(x, None, 1)`. It is passed as the lowest value at an odd
// argument index, and as the highest value at an even one.
struct Formula {
  enum class Result : std::uint8_t {
    Promoted,  // The operands' common dtype.
    Floating,  // The common dtype, but float32 instead of an integer or bool.
    Real,      // The common dtype, but float32 instead of a complex dtype.
    Bool,
  };
  enum class Exactness : std::uint8_t {
    NeverRounds,
    SumsAndProducts,  // Exact if the operands and the result pass `is_small_fixed_point`.
    Divides,          // Like SumsAndProducts if the divisor is a power of two, and rounded otherwise.
    Rounds,
  };

  double (*real)(const double*) = nullptr;
  CheckedInt (*integer)(const CheckedInt*) = nullptr;
  Complex (*complex)(const Complex*) = nullptr;
  Result result = Result::Promoted;
  Exactness exactness = Exactness::SumsAndProducts;

  int promoting = 3;            // The number of leading arguments that take part in type promotion.
  int divisor = -1;             // The index of the argument that is a divisor, if any.
  int mask = -1;                // The index of the argument that must be a bool tensor, if any.
  bool one_dtype = false;       // All tensor operands must have the same dtype.
  bool saturates = false;       // An infinite result becomes the dtype's largest number.
  bool never_cancels = false;   // It subtracts nothing, so its error is relative to its result.
  bool has_bounds = false;      // A lower bound below the dtype's range, or an upper one above it, is None.
  std::optional<int> identity;  // The value of the second argument that makes the op a no-op.
  void (*check)(const Call&, DType) = nullptr;  // Further preconditions.
};

// Fills in a formula's `real` and `integer` functions from one generic lambda, which may return bool.
// `over_numbers` also fills in `complex`.
template <class Lambda>
Formula over_reals(Lambda /*stateless*/, Formula formula = {}) {
  formula.real = [](const double* x) { return static_cast<double>(Lambda()(x)); };
  formula.integer = [](const CheckedInt* x) { return CheckedInt{Lambda()(x)}; };
  return formula;
}
template <class Lambda>
Formula over_numbers(Lambda lambda, Formula formula = {}) {
  formula.complex = [](const Complex* x) { return Complex(Lambda()(x)); };
  return over_reals(lambda, formula);
}

// Evaluates the formula on these arguments, each of which is a tensor, a scalar or None.
Array apply_formula(Call& call, const Formula& formula, std::span<const Arg* const> args);

// Completes a pointwise op's record with the shared kernel, and with a `draw` function unless it has its own.
Op pointwise(Op op, const Formula& formula);

}  // namespace conform
