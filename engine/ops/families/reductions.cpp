#include "engine/ops/exactness.h"
#include "engine/ops/families/families.h"
#include "engine/ops/geometry.h"
#include "engine/ops/lanes.h"

namespace conform {
namespace {

// A reduction's parameters are (input), (input, dim) or (input, dim, keepdim).
Dims reduced_dims(const Call& call) {
  if (call.op().parameters.size() < 2) return {};
  if (!call.given(1)) {
    // Which of PyTorch's overloads takes these varies from op to op.
    const bool bare = std::ranges::count(call.statement().args, Arg::Kind::Absent, &Arg::kind) + 1 ==
                      std::ssize(call.statement().args);
    if (!call.paddle() && (!bare || call.statement().form == Form::Out))
      not_modelled("a further argument without dim");
    return {};
  }
  if (call.ints(1).empty()) not_modelled("an empty list of dimensions");
  return distinct_dims(call.ints(1), call.layout().rank());
}
bool keeps_dims(const Call& call) { return call.op().parameters.size() > 2 && call.flag(2); }

void draw_reduction(Draw& draw) {
  const std::vector<Parameter>& parameters = draw.statement().op->parameters;
  if (parameters.size() < 2) return;
  const bool required =
      parameters[1].default_value.is(Arg::Kind::Absent) || draw.statement().form == Form::Out;
  if (!required && draw.percent(35)) return;
  draw.dim(1);
  if (parameters[1].type == Parameter::Type::Dims && draw.rank() > 2 && draw.percent(20))
    draw.set(1, Dims{0, -1});
  if (parameters.size() > 2 && draw.percent(35)) draw.set(2, Arg::of_bool(true));
}

// Integers are accumulated in int64, except by in-place ops and by Paddle's products.
Array widened(Call& call, bool product) {
  const DType dtype = call.layout().dtype;
  if (dtype == DType::Bool && call.in_place()) not_modelled("a scan of bools in place");
  const bool widens = is_integral(dtype) && !call.in_place() && !(product && call.paddle());
  return cast(call.array(), widens ? DType::Int64 : dtype);
}

// Multiplies factors of one dtype. It has the same interface as Sum.
class Product {
 public:
  explicit Product(DType dtype) : dtype_(dtype) {}
  void restart() { value_ = bound_ = 1, integer_ = 1, scale_ = 1, factors_ = 0; }
  void add(Number factor) {
    if (is_integral(dtype_)) {
      integer_ = checked_mul(integer_, factor.integer());
      return;
    }
    // Every partial product, in any order, is a multiple of 1 / scale_ and at most bound_.
    const double value = factor.real();
    value_ *= value;
    bound_ *= std::max(1.0, std::abs(value));
    for (double rest = value; rest != std::floor(rest) && scale_ <= 256; rest *= 2) scale_ *= 2;
    exact_ = exact_ && scale_ <= 256 && bound_ * scale_ <= (kHalves.has(dtype_) ? 256 : 0x1p22);
    // In a long product, equal factors repeat the same rounding error, and some orders underflow.
    is_long_ = is_long_ || ++factors_ > kMostRoundedFactors;
    may_overflow_ = may_overflow_ || !(bound_ < (dtype_ == DType::Float16 ? 3e4 : 1e18));
  }
  Number total() const {
    return is_integral(dtype_) ? Number::of_integer(integer_) : Number::of_real(value_);
  }
  void finish(Call& call, Array& result, double /*divisor*/ = 1) const {
    finish_arithmetic(call, result, exact_);
    if (may_overflow_ || (is_long_ && result.reliability != Reliability::Exact))
      result.reliability = Reliability::Unreliable;
  }

 private:
  static constexpr int kMostRoundedFactors = 256;

  DType dtype_;
  int factors_ = 0;
  bool is_long_ = false;
  std::int64_t integer_ = 1;
  double value_ = 1;
  double bound_ = 1;
  double scale_ = 1;
  bool exact_ = true;
  bool may_overflow_ = false;
};

// If `length` is given, it receives the length of a lane, by which the caller divides the totals.
template <class Total>
Array totals(Call& call, std::int64_t* length = nullptr) {
  const Array input = widened(call, std::is_same_v<Total, Product>);
  const Lanes lanes(call, input, reduced_dims(call));
  Array result = call.make(input.dtype, lanes.reduced_shape(keeps_dims(call)));
  Total total(input.dtype);
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    total.restart();
    for (const Number number : lanes[lane]) total.add(number);
    result.data[lane] = total.total();
  }
  if (length != nullptr) *length = lanes.length();
  total.finish(call, result, length != nullptr ? std::max(1.0, static_cast<double>(*length)) : 1);
  return result;
}

void mean(Call& call) {
  std::int64_t length = 0;
  Array result = totals<Sum>(call, &length);
  for (Number& number : result.data) number = Number::of_real(number.real() / static_cast<double>(length));
  finish_arithmetic(call, result, is_power_of_two(static_cast<double>(length)));
  call.give(std::move(result));
}

template <class Total>
void scan(Call& call) {
  const Array input = widened(call, std::is_same_v<Total, Product>);
  const Lanes lanes(call, input, {call.dim(1)});
  Array result = lanes.make(call, input.dtype, lanes.length());
  Total total(input.dtype);
  Number* next = result.data.data();
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    total.restart();
    for (const Number number : lanes[lane]) {
      total.add(number);
      *next++ = total.total();
    }
  }
  total.finish(call, result);
  call.give(lanes.restore(result));
}

// The largest or smallest element so far. NaN takes precedence over every number.
template <bool Largest>
struct Best {
  DType dtype;
  Number value;
  std::int64_t index = -1;
  bool tied = false;

  void offer(Number number, std::int64_t at) {
    const auto beats = [&](Number a, Number b) {
      if (is_float(dtype) && (std::isnan(a.real()) || std::isnan(b.real()))) return !std::isnan(b.real());
      return Largest ? sorts_before(b, a, dtype) : sorts_before(a, b, dtype);
    };
    if (index < 0 || beats(number, value)) {
      *this = {dtype, number, at};
    } else if (!beats(value, number)) {
      tied = true;
    }
  }
};

enum class Gives : std::uint8_t { Values, Indices, Both };

template <bool Largest, Gives What, bool Running = false>
void extreme(Call& call) {
  const Array& input = call.array();
  const Lanes lanes(call, input, reduced_dims(call));
  if (lanes.length() == 0) not_modelled("an empty operand");
  Array values = Running ? lanes.make(call, input.dtype, lanes.length())
                         : call.make(input.dtype, lanes.reduced_shape(keeps_dims(call)));
  Array indices = call.make(DType::Int64, values.shape);
  std::size_t next = 0;
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    Best<Largest> best{input.dtype};
    for (std::int64_t i = 0; i < lanes.length(); ++i) {
      best.offer(lanes[lane][i], i);
      if (!Running && i + 1 < lanes.length()) continue;
      values.data[next] = best.value;
      indices.data[next++] = Number::of_integer(best.index);
      if (best.tied) indices.reliability = Reliability::TiedIndices;
    }
  }
  values.sign_unspecified = true;  // 0.0 and -0.0 compare equal, so either may be returned.
  if (What != Gives::Indices) call.give(Running ? lanes.restore(values) : std::move(values));
  if (What != Gives::Values) call.give(Running ? lanes.restore(indices) : std::move(indices));
}

// Produces `summarize(number of true elements, length)` for each lane.
template <class Summarize>
void count_true(Call& call, DType dtype, Summarize summarize) {
  const Array& input = call.array();
  const Lanes lanes(call, input, reduced_dims(call));
  Array result = call.make(dtype, lanes.reduced_shape(keeps_dims(call)));
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    const auto count =
        std::ranges::count_if(lanes[lane], [&](Number number) { return is_true(number, input.dtype); });
    result.data[lane] = Number::of_integer(summarize(count, lanes.length()));
  }
  call.give(std::move(result));
}

template <bool All>
void quantify(Call& call) {
  count_true(
      call, call.layout().dtype == DType::UInt8 ? DType::UInt8 : DType::Bool,
      [](std::int64_t count, std::int64_t length) { return (All ? count == length : count > 0) ? 1 : 0; });
}

void gaussian_nll_loss(Call& call) {
  const Array& input = call.array();
  for (const int other : {1, 2}) {
    if (call.layout(other).shape != input.shape || call.layout(other).dtype != input.dtype)
      not_modelled("an operand of another shape or dtype");
  }
  const Array& target = call.array(1);
  const Array& variance = call.array(2);
  Array result = call.make(input.dtype, {});
  double total = 0;
  for (std::int64_t i = 0; i < std::ssize(input.data); ++i) {
    if (!(variance.real(i) > 1e-3)) not_modelled("a variance near or below 0");
    const double error = input.real(i) - target.real(i);
    const double term = (std::log(variance.real(i)) + error * error / variance.real(i)) / 2;
    call.note_magnitude(std::abs(term));
    total += term;
  }
  if (call.has_data()) result.data[0] = Number::of_real(total / static_cast<double>(input.numel()));
  finish_arithmetic(call, result, false);
  call.give(std::move(result));
}

Op reduction(Op op) {
  op.draw = draw_reduction;
  return op;
}

constexpr std::string_view kOverDims = "Tensor input, Dims dim=None, Bool keepdim=False";
constexpr std::string_view kOverDim = "Tensor input, Dim dim=None, Bool keepdim=False";
constexpr std::string_view kAlongDim = "Tensor input, Dim dim";
constexpr std::string_view kAxis = "(x, axis, *, keepdim)";

template <bool Largest>
std::vector<Op> extremes(const std::array<std::string_view, 4>& names, std::string_view paddle_pair) {
  return {
      reduction({.name = names[0],
                 .signature = "Tensor input",
                 .kernel = extreme<Largest, Gives::Values>,
                 .torch = strictly(kByName, kNoComplex),
                 .paddle = {kByName, kWide, {}, 0, "(x)"}}),
      reduction({.name = names[0],
                 .signature = "Tensor input, Dim dim, Bool keepdim=False",
                 .traits = kTuple,
                 .kernel = extreme<Largest, Gives::Both>,
                 .torch = strictly(kByName, kNoComplex),
                 .paddle = {kByName, kWide, {}, kNeedsRankAndElements, paddle_pair}}),
      reduction({.name = names[1],
                 .signature = kOverDims,
                 .kernel = extreme<Largest, Gives::Values>,
                 .torch = strictly(kByName | kOut, kNoComplex),
                 .paddle = {kByName | kOut, kWide, {}, 0, kAxis}}),
      reduction({.name = names[2],
                 .signature = kOverDim,
                 .kernel = extreme<Largest, Gives::Indices>,
                 .torch = strictly(kByName, kReals),
                 .paddle = {kByName, kWide, {}, kNeedsRankAndElements, kAxis}}),
      reduction({.name = names[3],
                 .signature = kAlongDim,
                 .traits = kTuple,
                 .kernel = extreme<Largest, Gives::Both, true>,
                 .torch = strictly(kByName, kNoComplex),
                 .paddle = {kByName, kWide, {}, kNeedsRankAndElements, "(x, axis)"}}),
  };
}

std::vector<Op> sums() {
  return {
      reduction({.name = "sum",
                 .signature = kOverDims,
                 .traits = kAccumulates,
                 .kernel = [](Call& call) { call.give(totals<Sum>(call)); },
                 .torch = {kByName | kOut},
                 .paddle = {kByName | kOut, kPaddleCopyable, {}, kNeedsElements, kAxis}}),
      reduction({.name = "mean",
                 .signature = kOverDims,
                 .traits = kAccumulates,
                 .kernel = mean,
                 .torch = {kByName | kOut, kFloats, kBool | kInts, kNeedsElements},
                 .paddle = {kByName | kOut, kWideFloats, {}, kNeedsElements, kAxis}}),
      reduction({.name = "prod",
                 .signature = kOverDim,
                 .kernel = [](Call& call) { call.give(totals<Product>(call)); },
                 .torch = {kByName, kNoComplex},
                 .paddle = {kByName, kWide, {}, kNeedsElements, kAxis}}),
      reduction({.name = "cumsum",
                 .signature = kAlongDim,
                 .traits = kAccumulates,
                 .kernel = scan<Sum>,
                 .torch = {kEveryForm},
                 .paddle = {kEveryForm | kInPlaceFunction, kWide, {}, kNeedsRankAndElements, "(x, axis)"}}),
      reduction({.name = "cumprod",
                 .signature = kAlongDim,
                 .kernel = scan<Product>,
                 .torch = {kEveryForm, kReals},
                 .paddle = {kEveryForm | kInPlaceFunction, kWide, {}, kNeedsRankAndElements, "(x, dim)"}}),
      reduction({.name = "any",
                 .signature = kOverDims,
                 .kernel = quantify<false>,
                 .torch = {kByName | kOut},
                 .paddle = {kByName | kOut, kPaddleCopyable, {}, kNeedsElements, kAxis}}),
      reduction({.name = "all",
                 .signature = kOverDims,
                 .kernel = quantify<true>,
                 .torch = {kByName | kOut},
                 .paddle = {kByName | kOut, kPaddleCopyable, {}, kNeedsElements, kAxis}}),
      reduction({.name = "count_nonzero",
                 .signature = "Tensor input, Dims dim=None",
                 .kernel =
                     [](Call& call) {
                       count_true(call, DType::Int64, [](std::int64_t count, std::int64_t) { return count; });
                     },
                 .torch = {kByName},
                 .paddle = {kByName, kPaddleCopyable, {}, kNeedsRankAndElements, "(x, axis)"}}),
      {.name = "gaussian_nll_loss",
       .signature = "Tensor input, Tensor target, Tensor var",
       .kernel = gaussian_nll_loss,
       .draw =
           [](Draw& draw) {
             draw.set(1, draw.tensor(draw.self().dtype, draw.shape()));
             draw.set(2, draw.index(draw.shape(), 1, 4, false, draw.self().dtype));
           },
       .paddle = {kFunction,
                  kWideFloats,
                  {},
                  kNeedsRankAndElements,
                  "nn.functional.gaussian_nll_loss(input, label, variance)"}},
  };
}

}  // namespace

std::vector<Op> reduction_ops() {
  return joined(
      {sums(),
       extremes<true>({"max", "amax", "argmax", "cummax"},
                      "=paddle.max({input}, {dim}, {keepdim}), paddle.argmax({input}, {dim}, {keepdim})"),
       extremes<false>({"min", "amin", "argmin", "cummin"},
                       "=paddle.min({input}, {dim}, {keepdim}), paddle.argmin({input}, {dim}, {keepdim})")});
}

}  // namespace conform
