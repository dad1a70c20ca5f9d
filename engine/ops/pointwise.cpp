#include "engine/ops/pointwise.h"

#include <limits>

#include "engine/tensor/promotion.h"

namespace conform {
namespace {

using Args = std::span<const Arg* const>;
using Result = Formula::Result;
using Exactness = Formula::Exactness;
constexpr std::size_t kMaxArgs = 4;

// Throws Unsupported where Paddle's type promotion is irregular. It is regular for the tensor operands of
// arithmetic operators, and for scalars that fit the tensor's dtype.
void check_paddle_promotion(const Call& call, std::span<const Promotable> operands) {
  using enum Promotable::Strength;
  const auto tensor =
      std::ranges::find_if(operands, [](const Promotable& p) { return p.strength != Scalar; });
  const bool named = call.statement().spelling != Spelling::Operator;
  for (const Promotable& operand : operands) {
    if (operand.strength == Scalar) {
      const bool widens = category(operand.dtype) > category(tensor->dtype);
      if (widens && (named || tensor->dtype == DType::Bool || call.op().has(kDiscontinuous))) {
        not_modelled("a scalar that widens the tensor's dtype");
      }
    } else if (operand.dtype != tensor->dtype) {
      const bool wide = kWide.has(operand.dtype) && kWide.has(tensor->dtype);
      const bool scaled = call.statement().args.size() > 2 && call.statement().args[2].is_scalar();
      if (!wide || scaled || (call.variant().quirks & kPromotes) == 0 ||
          operand.strength != tensor->strength || call.statement().form != Form::Plain) {
        not_modelled("this mix of dtypes");
      }
    }
  }
}

DType promoted_dtype(const Call& call, const Formula& formula, Args args) {
  std::array<Promotable, kMaxArgs> operands;
  std::size_t count = 0;
  std::optional<DType> tensors;
  for (int i = 0; i < std::ssize(args); ++i) {
    const Arg& arg = *args[i];
    if (arg.is_scalar() && i < formula.promoting)
      operands[count++] = {Call::scalar_dtype(arg), Promotable::Strength::Scalar};
    if (!arg.is(Arg::Kind::Name)) continue;
    const Layout& layout = call.layout(arg);
    if (i == formula.mask) {
      if (layout.dtype == DType::Bool) continue;
      if (call.paddle() || layout.dtype == DType::UInt8) not_modelled("a mask that is not bool");
      reject(Precondition::DType, "the mask is {}, not bool", to_string(layout.dtype));
    }
    if (tensors.value_or(layout.dtype) != layout.dtype && (formula.one_dtype || i >= formula.promoting)) {
      not_modelled("this mix of dtypes");
    }
    tensors = layout.dtype;
    operands[count++] = {layout.dtype,
                         layout.rank() == 0 ? Promotable::Strength::ZeroDim : Promotable::Strength::Tensor};
  }
  if (!tensors && formula.mask < 0) not_modelled("a call without a tensor operand");
  if (call.paddle()) check_paddle_promotion(call, {operands.data(), count});
  return common_dtype(call.dialect(), {operands.data(), count});
}

Number no_bound(DType dtype, bool lowest) {
  if (!is_integral(dtype)) return Number::of_real(lowest ? -HUGE_VAL : HUGE_VAL);
  using Limits = std::numeric_limits<std::int64_t>;
  return Number::of_integer(lowest ? Limits::min() : Limits::max());
}

bool is_past_range(const Arg& bound, DType dtype, bool lowest) {
  return bound.is(Arg::Kind::Int) && category(dtype) == Category::Integer &&
         !in_range(dtype, bound.integer) && (bound.integer < 0) == lowest;
}

// One argument, converted to the dtype that the op computes in. It holds either an element for each position,
// or a single element that all positions share.
class Column {
 public:
  void load(Call& call, const Formula& formula, const Arg& arg, int position, DType dtype,
            const Dims& shape) {
    const bool lowest = position % 2 == 1;
    if (arg.is(Arg::Kind::None) ||
        (formula.has_bounds && !call.paddle() && is_past_range(arg, dtype, lowest))) {
      own_ = {dtype, {}, {no_bound(dtype, lowest)}};
    } else if (arg.is_scalar()) {
      own_ = call.operand(arg, dtype, {});
    } else if (const Array& given = call.array(arg); given.dtype == dtype && given.shape == shape) {
      array_ = &given;
    } else {
      if (is_integral(given.dtype) && is_integral(dtype) && given.rank() == 0 && call.has_data() &&
          !in_range(dtype, given.data[0].integer())) {
        signed_overflow();
      }
      own_ = call.operand(arg, dtype, given.rank() == 0 ? Dims() : shape);
    }
    step_ = array_->rank() == 0 ? 0 : 1;
  }
  const Array& array() const { return *array_; }
  Number operator[](std::size_t i) const { return array_->data[i * step_]; }

 private:
  Array own_;
  const Array* array_ = &own_;
  std::size_t step_ = 0;
};
using Columns = std::span<const Column>;

bool may_amplify_error(Exactness exactness) {
  return exactness == Exactness::Divides || exactness == Exactness::Rounds;
}

// Whether the result changes a lot if a rounded operand is slightly off, or if a zero of unspecified sign has
// the other sign.
bool is_ill_conditioned(const Formula& formula, Columns columns, std::array<double, kMaxArgs> x,
                        double result) {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const double was = x[k];
    if (columns[k].array().sign_unspecified && !(std::abs(was) > 0)) {
      x[k] = -was;
      const double other = formula.real(x.data());
      if (other != result && !(std::isnan(other) && std::isnan(result))) return true;
    }
    if (columns[k].array().reliability == Reliability::Rounded && may_amplify_error(formula.exactness)) {
      for (const double nudge : {-0x1p-6, 0x1p-6}) {
        x[k] = was + nudge * std::max(1.0, std::abs(was));
        const double other = formula.real(x.data());
        if (!(std::abs(other - result) <= 0.25 * std::max(1.0, std::abs(result)))) return true;
      }
    }
    x[k] = was;
  }
  return false;
}

void compute_reals(Call& call, const Formula& formula, Columns columns, Array& result) {
  const bool inexact = std::ranges::any_of(columns, [](const Column& column) {
    return column.array().sign_unspecified || column.array().reliability != Reliability::Exact;
  });
  std::array<double, kMaxArgs> x{};
  double magnitude = 0;
  for (std::size_t i = 0; i < result.data.size(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      x[k] = columns[k][i].real();
      if (std::isfinite(x[k])) magnitude = std::max(magnitude, std::abs(x[k]));
    }
    double value = formula.real(x.data());
    if (inexact && is_ill_conditioned(formula, columns, x, value))
      result.reliability = Reliability::Unreliable;
    if (formula.saturates && std::isinf(value)) value = std::copysign(largest(result.dtype), value);
    result.data[i] =
        result.dtype == DType::Bool ? Number::of_integer(value != 0 ? 1 : 0) : Number::of_real(value);
  }
  const double smallest_normal = 4 / largest(result.dtype);
  if (formula.exactness != Exactness::NeverRounds)
    call.note_magnitude(formula.never_cancels ? smallest_normal : magnitude);
  if (formula.exactness == Exactness::Rounds && !formula.never_cancels)
    call.note_magnitude(function_noise(result.dtype, magnitude) / epsilon(result.dtype));
}

void compute_complex(Call& call, const Formula& formula, Columns columns, Array& result) {
  std::array<Complex, kMaxArgs> x{};
  for (std::size_t i = 0; i < result.data.size(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      x[k] = columns[k][i].complex();
      if (!std::isfinite(std::abs(x[k]))) result.reliability = Reliability::Unreliable;
      call.note_magnitude(std::abs(x[k]));
    }
    result.data[i] = convert(Number::of_complex(formula.complex(x.data())), DType::Complex64, result.dtype);
  }
}

void compute_integers(const Formula& formula, Columns columns, Array& result) {
  std::array<CheckedInt, kMaxArgs> x{};
  for (std::size_t i = 0; i < result.data.size(); ++i) {
    for (std::size_t k = 0; k < columns.size(); ++k) x[k] = {columns[k][i].integer()};
    if (formula.divisor >= 0 && x[formula.divisor].value == 0) throw Undefined("integer division by zero");
    result.data[i] = Number::of_integer(formula.integer(x.data()).value);
  }
}

bool is_exact(const Formula& formula, Columns columns, DType dtype) {
  if (formula.exactness == Exactness::Rounds || (is_complex(dtype) && formula.result != Result::Promoted))
    return false;
  int factors = 0;  // A 16-bit float may round between two operations.
  for (const Column& column : columns) {
    const Array& array = column.array();
    if (!is_small_fixed_point(array)) return false;
    factors += array.rank() > 0 || array.real(0) != 1 ? 1 : 0;
  }
  if (kHalves.has(dtype) && factors > 2) return false;
  return formula.exactness == Exactness::SumsAndProducts ||
         (!is_complex(dtype) && std::ranges::all_of(columns[formula.divisor].array().data, [](Number number) {
           return is_power_of_two(number.real());
         }));
}

void finish_floats(const Call& call, const Formula& formula, Columns columns, DType dtype, Array& result) {
  if (formula.exactness == Exactness::NeverRounds && !(is_complex(dtype) && formula.result == Result::Real)) {
    result.sign_unspecified = is_complex(result.dtype) || std::ranges::any_of(result.data, [](Number number) {
                                return !(std::abs(number.real()) > 0);
                              });
    return;
  }
  finish_arithmetic(call, result, is_exact(formula, columns, dtype));
  // A discontinuous op amplifies any rounding error. Equivalent formulas of several operations can also
  // disagree on infinities.
  const bool composite = call.op().has(kDiscontinuous) || (columns.size() > 2 && !formula.identity);
  if ((call.op().has(kDiscontinuous) && result.reliability != Reliability::Exact) ||
      (composite && is_float(dtype) && !std::ranges::all_of(columns, all_finite, &Column::array))) {
    result.reliability = least_reliable(result.reliability, Reliability::Unreliable);
  }
}

std::int64_t draw_divisor(Draw& draw) {
  const std::optional<std::int64_t> wide = draw.wide_integer(draw.self().dtype);
  return wide ? *wide : std::int64_t{1} << draw.between(1, 2);
}

void pointwise_kernel(Call& call) {
  std::array<const Arg*, kMaxArgs> args{};
  const std::size_t count = call.op().parameters.size();
  for (std::size_t i = 0; i < count; ++i) args[i] = &call.arg(static_cast<int>(i));
  if (args[0]->is_scalar() && call.statement().spelling != Spelling::Operator) {
    not_modelled("a scalar as the first argument");
  }
  call.give(apply_formula(call, *call.op().formula, {args.data(), count}));
}

// Draws a pointwise op's operands after the first.
void draw_operands(Draw& draw) {
  const Statement& statement = draw.statement();
  const Op& op = *statement.op;
  const Formula& formula = *op.formula;
  const DType dtype = draw.self().dtype;
  const bool floats = formula.result == Result::Floating && is_integral(dtype);
  if (!draw.needs(!(floats && draw.paddle() && statement.form == Form::Out)) ||
      !draw.needs(!draw.writes() || !(floats || (formula.result == Result::Real && is_complex(dtype)))))
    return;

  const bool promotes = !formula.one_dtype && (!draw.paddle() || (op.paddle.quirks & kPromotes) != 0);
  for (int i = 1; i < std::ssize(op.parameters); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (!statement.args[i].is(Arg::Kind::Absent)) continue;
    if (!parameter.default_value.is(Arg::Kind::Absent)) {
      if (parameter.type == Parameter::Type::Scalar && statement.spelling != Spelling::Operator &&
          dtype != DType::Bool && draw.percent(25)) {
        draw.set(i, draw.scalar(dtype));
      }
    } else if (i == formula.mask) {
      draw.set(i, draw.mask(draw.shape()));
    } else if (i == 1 && formula.identity && dtype != DType::Bool && draw.no_op()) {
      draw.set(i, is_integral(dtype) || draw.percent(50) ? Arg::of_int(*formula.identity)
                                                         : Arg::of_float(*formula.identity));
    } else if (parameter.type != Parameter::Type::Tensor && dtype != DType::Bool && draw.percent(40)) {
      const bool widens =
          promotes && !draw.writes() && !draw.paddle() && formula.real != nullptr && draw.percent(15);
      draw.set(i, i == formula.divisor ? Arg::of_int(draw_divisor(draw))
                                       : draw.scalar(widens ? DType::Float32 : dtype));
    } else if (i == formula.divisor) {
      draw.set(i, draw.divisor(dtype, draw.shape()));
    } else {
      draw.set(i, promotes ? draw.peer(dtype, draw.shape()) : draw.tensor(dtype, draw.shape()));
    }
  }
  // Sometimes put the scalar first, because `2 - x` goes through a separate method, `__rsub__`.
  std::vector<Arg>& args = draw.statement().args;
  if (statement.spelling == Spelling::Operator && !draw.writes() && args.size() > 1 && args[1].is_scalar() &&
      op.parameters[0].type == Parameter::Type::Operand && formula.divisor < 0 && draw.percent(25)) {
    std::swap(args[0], args[1]);
  }
}

}  // namespace

Array apply_formula(Call& call, const Formula& formula, Args args) {
  DType dtype = promoted_dtype(call, formula, args);
  if (formula.check != nullptr) formula.check(call, dtype);
  call.require_dtype(dtype);
  if (formula.result == Result::Floating && is_integral(dtype)) {
    if (call.paddle() && call.statement().form == Form::Out)
      not_modelled("out= for integers, which Paddle leaves unwritten,");
    dtype = DType::Float32;
  }

  Dims shape;
  for (int i = 0; i < std::ssize(args); ++i) {
    const Arg& arg = *args[i];
    if (arg.is(Arg::Kind::Name)) shape = broadcast_shapes(shape, call.layout(arg).shape);
    if (i >= formula.promoting && arg.is(Arg::Kind::Float) && is_integral(dtype)) {
      not_modelled("a float argument beside integer tensors");
    }
  }
  const DType real = formula.result == Result::Real && is_complex(dtype) ? DType::Float32 : dtype;
  Array result = call.make(formula.result == Result::Bool ? DType::Bool : real, shape);
  std::array<Column, kMaxArgs> storage;
  for (std::size_t k = 0; k < args.size(); ++k)
    storage[k].load(call, formula, *args[k], static_cast<int>(k), dtype, shape);
  if (result.data.empty()) return result;

  const Columns columns(storage.data(), args.size());
  if (is_integral(dtype)) {
    compute_integers(formula, columns, result);
    finish_arithmetic(call, result, true);
    return result;
  }
  (is_complex(dtype) ? compute_complex : compute_reals)(call, formula, columns, result);
  if (result.dtype != DType::Bool) finish_floats(call, formula, columns, dtype, result);
  return result;
}

Op pointwise(Op op, const Formula& formula) {
  op.traits |= kPointwise | (formula.mask == 1 ? 0 : kKeepsOrder);
  op.formula = std::make_shared<const Formula>(formula);
  op.kernel = pointwise_kernel;
  if (op.draw == nullptr) op.draw = draw_operands;
  return op;
}

}  // namespace conform
