#include "engine/ops/families/families.h"
#include "engine/ops/pointwise.h"

namespace conform {
namespace {

using enum Formula::Result;
using enum Formula::Exactness;

constexpr std::string_view kBinary = "Operand input, Operand other";
constexpr Calls kAll = kEveryForm | kInPlaceFunction;
constexpr Formula kTruth = {.result = Bool, .exactness = NeverRounds};

template <class T>
bool is_nonzero(T value) {
  return value != T();
}

Op comparison(std::string_view name, std::string_view symbol, std::string_view paddle,
              const Formula& formula) {
  return pointwise(
      {.name = name,
       .signature = kBinary,
       .traits = kDiscontinuous,
       .symbol = symbol,
       .torch = strictly(kEveryForm | kOperator, formula.complex != nullptr ? kAnyDType : kNoComplex),
       .paddle = {kAll | kOperator, kNoComplex, {}, kRetypes | kTensorsOnly | kDenseWrites, paddle}},
      formula);
}

Op logical(std::string_view name, std::string_view signature, const Formula& formula) {
  const std::string_view paddle = signature.find(',') == std::string_view::npos ? "(x)" : "(x, y)";
  return pointwise({.name = name,
                    .signature = signature,
                    .traits = kDiscontinuous,
                    .torch = {kEveryForm},
                    .paddle = {kAll, kPaddleCopyable, {}, kRetypes | kDenseWrites, paddle}},
                   formula);
}

Op test(std::string_view name, Calls torch, const Formula& formula) {
  return pointwise({.name = name,
                    .signature = "Tensor input",
                    .traits = kDiscontinuous,
                    .torch = {torch, kNoComplex},
                    .paddle = {kByName, kWide, {}, 0, "(x)"}},
                   formula);
}

void check_bitwise(const Call& call, DType /*dtype*/) {
  if (call.paddle() && call.statement().spelling == Spelling::Operator &&
      (call.arg(0).is_scalar() || call.arg(1).is_scalar())) {
    not_modelled("a scalar operand");
  }
}

Op bitwise(std::string_view name, std::string_view symbol, Formula formula) {
  formula.check = check_bitwise;
  return pointwise(
      {.name = name,
       .signature = kBinary,
       .symbol = symbol,
       .torch = strictly(kEveryForm | kOperators, kBool | kInts),
       .paddle = {kByName | kBothInPlace | kOperators, kBool | kInts, {}, kTensorsOnly, "(x, y)"}},
      formula);
}

// The effect of a count above 7 depends on the dtype, and C++ leaves some such shifts undefined.
int shift_count(CheckedInt count) {
  if (count.value < 0 || count.value > 7) not_modelled("a shift by less than 0 or more than 7");
  return static_cast<int>(count.value);
}

Op shift(std::string_view name, std::string_view symbol, CheckedInt (*function)(const CheckedInt*)) {
  Op op = bitwise(name, symbol, {.integer = function});
  op.torch = strictly(op.torch.calls, kInts);
  op.paddle.dtypes = kInts;
  op.draw = [](Draw& draw) {
    draw.set(1, draw.percent(30) ? draw.index(draw.shape(), 0, 3, false, draw.self().dtype)
                                 : Arg::of_int(draw.no_op() ? 0 : draw.between(1, 2)));
  };
  return op;
}

// The complement depends on the dtype, which a formula doesn't see.
void complement(Call& call) {
  Array value = call.array();
  for (Number& number : value.data) {
    const std::int64_t flipped = value.dtype == DType::Bool ? number.integer() ^ 1 : ~number.integer();
    number = convert(Number::of_integer(flipped), DType::Int64, value.dtype);
  }
  call.give(std::move(value));
}

void draw_where(Draw& draw) {
  const DType dtype = draw.self().dtype;
  draw.set(0, draw.mask(draw.shape()));
  draw.set(1, draw.subject_name());
  const bool scalar = draw.statement().form == Form::Plain && !draw.paddle() && draw.percent(25);
  draw.set(2, scalar          ? draw.scalar(dtype)
              : draw.paddle() ? draw.tensor(dtype, draw.shape())
                              : draw.peer(dtype, draw.shape()));
  if (draw.percent(50)) std::swap(draw.statement().args[1], draw.statement().args[2]);
}

void check_where(const Call& call, DType /*dtype*/) {
  if ((call.paddle() || call.statement().form == Form::Out) &&
      (call.arg(1).is_scalar() || call.arg(2).is_scalar())) {
    not_modelled("a scalar in this form");
  }
}

void draw_masked_fill(Draw& draw) {
  draw.set(1, draw.mask(draw.shape()));
  draw.set(2, draw.percent(15) ? draw.tensor(draw.self().dtype, {}) : draw.scalar(draw.self().dtype));
}

void check_fill_value(const Call& call, DType /*dtype*/) {
  if (call.arg(2).is(Arg::Kind::Name) && call.layout(2).rank() > 0) not_modelled("a value with dimensions");
}

}  // namespace

std::vector<Op> logic_ops() {
  constexpr std::string_view kTensors = "Tensor input, Tensor other";
  const auto on_reals = [](double (*real)(const double*), CheckedInt (*integer)(const CheckedInt*)) {
    return Formula{.real = real, .integer = integer, .result = Bool, .exactness = NeverRounds};
  };
  const auto never = [](const CheckedInt*) { return CheckedInt(); };
  return {
      comparison("eq", "==", "equal(x, y)", over_numbers([](auto x) { return x[0] == x[1]; }, kTruth)),
      comparison("ne", "!=", "not_equal(x, y)", over_numbers([](auto x) { return x[0] != x[1]; }, kTruth)),
      comparison("lt", "<", "less_than(x, y)", over_reals([](auto x) { return x[0] < x[1]; }, kTruth)),
      comparison("le", "<=", "less_equal(x, y)", over_reals([](auto x) { return x[0] <= x[1]; }, kTruth)),
      comparison("gt", ">", "greater_than(x, y)", over_reals([](auto x) { return x[0] > x[1]; }, kTruth)),
      comparison("ge", ">=", "greater_equal(x, y)", over_reals([](auto x) { return x[0] >= x[1]; }, kTruth)),

      logical("logical_not", "Tensor input", over_numbers([](auto x) { return !is_nonzero(x[0]); }, kTruth)),
      logical("logical_and", kTensors,
              over_numbers([](auto x) { return is_nonzero(x[0]) && is_nonzero(x[1]); }, kTruth)),
      logical("logical_or", kTensors,
              over_numbers([](auto x) { return is_nonzero(x[0]) || is_nonzero(x[1]); }, kTruth)),
      logical("logical_xor", kTensors,
              over_numbers([](auto x) { return is_nonzero(x[0]) != is_nonzero(x[1]); }, kTruth)),

      test("isnan", kByName, on_reals([](const double* x) { return std::isnan(*x) ? 1.0 : 0.0; }, never)),
      test("isinf", kByName, on_reals([](const double* x) { return std::isinf(*x) ? 1.0 : 0.0; }, never)),
      test("isfinite", kByName,
           on_reals([](const double* x) { return std::isfinite(*x) ? 1.0 : 0.0; },
                    [](const CheckedInt*) { return CheckedInt{1}; })),
      test("signbit", kByName | kOut,
           on_reals([](const double* x) { return std::signbit(*x) ? 1.0 : 0.0; },
                    [](const CheckedInt* x) { return CheckedInt{x->value < 0 ? 1 : 0}; })),

      bitwise("bitwise_and", "&",
              {.integer = [](const CheckedInt* x) { return CheckedInt{x[0].value & x[1].value}; }}),
      bitwise("bitwise_or", "|",
              {.integer = [](const CheckedInt* x) { return CheckedInt{x[0].value | x[1].value}; },
               .identity = 0}),
      bitwise("bitwise_xor", "^",
              {.integer = [](const CheckedInt* x) { return CheckedInt{x[0].value ^ x[1].value}; },
               .identity = 0}),
      shift("bitwise_left_shift", "<<",
            [](const CheckedInt* x) { return x[0] * CheckedInt{std::int64_t{1} << shift_count(x[1])}; }),
      shift("bitwise_right_shift", ">>",
            [](const CheckedInt* x) { return CheckedInt{x[0].value >> shift_count(x[1])}; }),
      {.name = "bitwise_not",
       .signature = "Tensor input",
       .traits = kPointwise | kKeepsOrder,
       .symbol = "~",
       .kernel = complement,
       .torch = strictly(kEveryForm | kOperator, kBool | kInts),
       .paddle = {kByName | kBothInPlace | kOperator, kBool | kInts, {}, 0, "(x)"}},

      pointwise({.name = "where",
                 .signature = "Tensor condition, Operand input, Operand other",
                 .draw = draw_where,
                 .torch = {kFunction | kOut},
                 .paddle = {kFunction | kOut, kWide, {}, 0, "(condition, x, y)"}},
                over_numbers([](auto x) { return is_nonzero(x[0]) ? x[1] : x[2]; },
                             {.exactness = NeverRounds, .mask = 0, .check = check_where})),
      pointwise(
          {.name = "masked_fill",
           .signature = "Tensor input, Tensor mask, Operand value",
           .traits = kFills,
           .draw = draw_masked_fill,
           .torch = {kByName | kInPlace},
           .paddle = {kByName | kBothInPlace, kNoComplex, {}, 0, "(x, mask, value)"}},
          over_numbers([](auto x) { return is_nonzero(x[1]) ? x[2] : x[0]; },
                       {.exactness = NeverRounds, .promoting = 1, .mask = 1, .check = check_fill_value})),
  };
}

}  // namespace conform
