#include <Eigen/Core>

#include "engine/ops/draw.h"
#include "engine/ops/exactness.h"
#include "engine/ops/families/families.h"
#include "engine/ops/lanes.h"
#include "engine/ops/positions.h"

namespace conform {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The most multiplications that one statement may take.
constexpr std::int64_t kMaxWork = std::int64_t{1} << 28;

Matrix matrix_at(const Array& array, std::int64_t batch, std::int64_t rows, std::int64_t columns) {
  Matrix matrix(rows, columns);
  for (std::int64_t i = 0; i < matrix.size(); ++i) matrix.data()[i] = array.real(batch * matrix.size() + i);
  return matrix;
}

// Whether the elements have so few fraction bits that their products, and small sums of those, are exact.
bool has_few_fraction_bits(const Array& array) {
  const double scale = kHalves.has(array.dtype) ? 1 : 16;
  return is_integral(array.dtype) || std::ranges::all_of(array.data, [&](Number number) {
           return number.real() * scale == std::floor(number.real() * scale);
         });
}

// Produces a @ b, following matmul's rules for vectors and batches, plus `addend` if there is one.
void give_product(Call& call, Array a, Array b, const Array* addend = nullptr) {
  if (a.dtype != b.dtype) {
    if (call.paddle()) not_modelled("this mix of dtypes");
    reject(Precondition::DType, "multiplies {} by {}", to_string(a.dtype), to_string(b.dtype));
  }
  if (a.rank() == 0 || b.rank() == 0) reject(Precondition::Shape, "a 0-d tensor is no matrix or vector");
  const bool row = a.rank() == 1;
  const bool column = b.rank() == 1;
  if (row) a.shape.insert(0, 1);
  if (column) b.shape.push_back(1);
  const std::int64_t rows = a.shape[a.rank() - 2];
  const std::int64_t inner = a.shape.back();
  const std::int64_t columns = b.shape.back();
  if (b.shape[b.rank() - 2] != inner)
    reject(Precondition::Shape, "the inner sizes are {} and {}", inner, b.shape[b.rank() - 2]);
  const auto batch_of = [](Dims shape) {
    shape.erase(shape.size() - 1);
    shape.erase(shape.size() - 1);
    return shape;
  };
  const Dims batch = broadcast_shapes(batch_of(a.shape), batch_of(b.shape));
  const auto batched = [&](std::initializer_list<std::int64_t> sizes) {
    Dims shape = batch;
    for (const std::int64_t size : sizes) shape.push_back(size);
    return shape;
  };
  a = broadcast_to(std::move(a), batched({rows, inner}));
  b = broadcast_to(std::move(b), batched({inner, columns}));
  Array result = call.make(a.dtype, row && column ? batch
                                    : row         ? batched({columns})
                                    : column      ? batched({rows})
                                                  : batched({rows, columns}));
  if (result.numel() * inner > kMaxWork)
    throw TooLarge(fmt::format("the product is past the limit of {} multiplications", kMaxWork));
  const Array start = addend != nullptr ? broadcast_to(*addend, result.shape) : result;

  double magnitude = 0;
  for (std::int64_t i = 0; call.has_data() && i < numel(batch); ++i) {
    const Matrix left = matrix_at(a, i, rows, inner);
    const Matrix right = matrix_at(b, i, inner, columns);
    const Matrix first = matrix_at(start, i, rows, columns);
    const Matrix product = first + left.lazyProduct(right);
    magnitude +=
        (first.cwiseAbs() + left.cwiseAbs().lazyProduct(right.cwiseAbs())).maxCoeff<Eigen::PropagateNaN>();
    if (is_integral(a.dtype) && magnitude >= 0x1p53) not_modelled("an integer product past 2^53");
    for (std::int64_t k = 0; k < product.size(); ++k) {
      const double value = product.data()[k];
      result.data[i * product.size() + k] = is_integral(a.dtype)
                                                ? Number::of_integer(static_cast<std::int64_t>(value))
                                                : Number::of_real(value);
    }
  }
  // The error of a long sum grows with its length.
  call.note_magnitude(magnitude * std::max(1.0, static_cast<double>(inner) / 128));
  finish_arithmetic(call, result,
                    has_few_fraction_bits(a) && has_few_fraction_bits(b) && has_few_fraction_bits(start) &&
                        magnitude <= (kHalves.has(a.dtype) ? 256 : 0x1p14));
  // BLAS may skip multiplications by zero, so `0 * inf` does not reliably give NaN.
  if (!is_integral(a.dtype) && !(magnitude < (a.dtype == DType::Float16 ? 3e4 : 1e18)))
    result.reliability = Reliability::Unreliable;
  call.give(std::move(result));
}

// Multiplies the last two operands, which must have ranks `Left` and `Right` and equal batch sizes. If there
// is an operand before them, as in `addmm`, it is added to the product.
template <int Left, int Right>
void multiply(Call& call) {
  const int first = static_cast<int>(call.op().parameters.size()) - 2;
  const Array& a = call.array(first);
  const Array& b = call.array(first + 1);
  if (a.rank() != Left || b.rank() != Right || (Left == 3 && a.shape[0] != b.shape[0])) {
    if (call.paddle()) not_modelled("operands of other ranks");
    reject(Precondition::Shape, "needs operands of {} and {} dimensions, and equal batches", Left, Right);
  }
  if (first > 0) same_dtype_array(call, 1);
  give_product(call, a, b, first > 0 ? &call.array() : nullptr);
}

template <int Left, int Right>
void draw_factor(Draw& draw) {
  if (!draw.needs(draw.rank() == Left)) return;
  Dims shape = {draw.shape().back()};
  if (Right > 1) shape.push_back(draw.percent(50) ? shape[0] : draw.between(1, 3));
  if (Right > 2) shape.insert(0, draw.shape()[0]);
  draw.set(1, draw.tensor(draw.self().dtype, shape));
}

void draw_matmul(Draw& draw) {
  if (!draw.needs_elements(1)) return;
  Dims shape = {draw.shape().back()};
  if (draw.percent(80)) shape.push_back(draw.percent(50) ? shape[0] : draw.between(1, 3));
  if (draw.rank() == 3 && shape.size() == 2 && draw.percent(50)) shape.insert(0, draw.shape()[0]);
  draw.set(1, draw.tensor(draw.self().dtype, shape));
}

template <int Rank>
void draw_addend(Draw& draw) {
  if (!draw.needs(draw.rank() == Rank)) return;
  Dims left = draw.shape();
  Dims right = draw.shape();
  left.back() = right[Rank - 2] = draw.percent(50) ? left.back() : draw.between(1, 3);
  draw.set(1, draw.tensor(draw.self().dtype, left));
  draw.set(2, draw.tensor(draw.self().dtype, right));
}

void draw_addmv(Draw& draw) {
  if (!draw.needs(draw.rank() == 1)) return;
  const std::int64_t inner = draw.percent(50) ? draw.shape()[0] : draw.between(1, 3);
  draw.set(1, draw.tensor(draw.self().dtype, {draw.shape()[0], inner}));
  draw.set(2, draw.tensor(draw.self().dtype, {inner}));
}

void outer(Call& call) {
  Array a = call.array();
  Array b = call.array(1);
  if (a.dtype != b.dtype || (call.paddle() && (a.rank() != 1 || b.rank() != 1)))
    not_modelled("these operands");
  if (a.rank() != 1 || b.rank() != 1) reject(Precondition::Shape, "needs two vectors");
  a.shape.push_back(1);
  b.shape.insert(0, 1);
  give_product(call, std::move(a), std::move(b));
}

template <bool Logarithm>
void softmax(Call& call) {
  const Array& input = call.array();
  const Lanes lanes(call, input, {call.dim(1)});
  Array result = lanes.make(call, input.dtype, lanes.length());
  Eigen::ArrayXd x(lanes.length());
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    std::ranges::transform(lanes[lane], x.data(), &Number::real);
    if (!x.allFinite()) result.reliability = Reliability::Unreliable;
    if (Logarithm) call.note_magnitude(std::max(1.0, x.abs().maxCoeff()));
    x -= x.maxCoeff();
    const Eigen::ArrayXd terms = x.exp();
    Drift drift(input.dtype == DType::Float64 ? DType::Float64 : DType::Float32);
    for (const double term : terms) drift.add(term);
    const double total = terms.sum();
    // The relative error of the total is the absolute error of a logarithm, and scales every probability.
    call.note_magnitude(drift.largest() / total / epsilon(input.dtype) / (Logarithm ? 1 : total));
    x -= std::log(total);
    if (!Logarithm) x = x.exp();
    std::transform(x.data(), x.data() + x.size(), result.data.begin() + lane * lanes.length(),
                   Number::of_real);
  }
  finish_arithmetic(call, result, false);
  call.give(lanes.restore(result));
}

constexpr Variant torch(Calls calls) { return {calls, kReals, {}, kNeedsElements}; }
constexpr Variant paddle(Calls calls, std::string_view spelling) {
  return {calls, kWideFloats, {}, kNeedsElements | kNeedsRank, spelling};
}

}  // namespace

std::vector<Op> linalg_ops() {
  const auto draw_dim = [](Draw& draw) { draw.dim(1); };
  constexpr Variant kSoftmax = {kByName, kFloats, kBool | kInts | kComplex, kNeedsElements};
  return {
      {.name = "matmul",
       .signature = "Tensor input, Tensor other",
       .symbol = "@",
       .kernel = [](Call& call) { give_product(call, call.array(), call.array(1)); },
       .draw = draw_matmul,
       .torch = torch(kByName | kOperator),
       .paddle = paddle(kByName | kOut | kOperator, "(x, y)")},
      {.name = "mm",
       .signature = "Tensor input, Tensor mat2",
       .kernel = multiply<2, 2>,
       .draw = draw_factor<2, 2>,
       .torch = torch(kByName | kOut),
       .paddle = paddle(kByName, "")},
      {.name = "bmm",
       .signature = "Tensor input, Tensor mat2",
       .kernel = multiply<3, 3>,
       .draw = draw_factor<3, 3>,
       .torch = torch(kByName | kOut),
       .paddle = paddle(kByName | kOut, "(x, y)")},
      {.name = "mv",
       .signature = "Tensor input, Tensor vec",
       .kernel = multiply<2, 1>,
       .draw = draw_factor<2, 1>,
       .torch = torch(kByName | kOut),
       .paddle = paddle(kByName, "(x, vec)")},
      {.name = "dot",
       .signature = "Tensor input, Tensor tensor",
       .traits = kAccumulates,
       .kernel = multiply<1, 1>,
       .draw = draw_factor<1, 1>,
       .torch = torch(kByName | kOut),
       .paddle = paddle(kByName | kOut, "(x, y)")},
      {.name = "outer",
       .signature = "Tensor input, Tensor vec2",
       .kernel = outer,
       .draw = draw_factor<1, 1>,
       .torch = torch(kByName | kOut),
       .paddle = paddle(kByName | kOut, "(x, y)")},
      {.name = "addmm",
       .signature = "Tensor input, Tensor mat1, Tensor mat2",
       .kernel = multiply<2, 2>,
       .draw = draw_addend<2>,
       .torch = torch(kEveryForm),
       .paddle = paddle(kByName | kBothInPlace, "(input, x, y)")},
      {.name = "addmv",
       .signature = "Tensor input, Tensor mat, Tensor vec",
       .kernel = multiply<2, 1>,
       .draw = draw_addmv,
       .torch = torch(kEveryForm)},
      {.name = "baddbmm",
       .signature = "Tensor input, Tensor batch1, Tensor batch2",
       .kernel = multiply<3, 3>,
       .draw = draw_addend<3>,
       .torch = torch(kEveryForm),
       .paddle = paddle(kByName | kBothInPlace, "(input, x, y)")},
      {.name = "softmax",
       .signature = "Tensor input, Dim dim",
       .traits = kAccumulates,
       .kernel = softmax<false>,
       .draw = draw_dim,
       .torch = kSoftmax,
       .paddle = paddle(kByName, "")},
      {.name = "log_softmax",
       .signature = "Tensor input, Dim dim",
       .traits = kAccumulates,
       .kernel = softmax<true>,
       .draw = draw_dim,
       .torch = kSoftmax,
       .paddle = paddle(kFunction, "nn.functional.log_softmax(x, axis)")},
  };
}

}  // namespace conform
