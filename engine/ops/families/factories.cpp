#include "engine/ops/call.h"
#include "engine/ops/draw.h"
#include "engine/ops/families/families.h"
#include "engine/tensor/promotion.h"

namespace conform {
namespace {

// Every factory's last parameter is its dtype.
int dtype_parameter(const Op& op) { return static_cast<int>(op.parameters.size()) - 1; }

DType chosen_dtype(const Call& call, DType otherwise) {
  const DType dtype = call.dtype(dtype_parameter(call.op()), otherwise);
  call.require_dtype(dtype);
  return dtype;
}

// Appends the scalars of nested lists in row-major order, and checks the lists against `shape` from dimension
// `dim` on.
void flatten(const Arg& data, const Dims& shape, int dim, std::vector<const Arg*>& scalars) {
  if (data.is_scalar() != (dim == shape.size()) ||
      (dim < shape.size() && std::ssize(data.items) != shape[dim])) {
    reject(Precondition::Shape, "the lists are ragged");
  }
  if (data.is_scalar()) scalars.push_back(&data);
  for (const Arg& item : data.items) flatten(item, shape, dim + 1, scalars);
}

void tensor(Call& call) {
  Dims shape;
  for (const Arg* level = &call.arg(0); level->is(Arg::Kind::List); level = level->items.data()) {
    shape.push_back(std::ssize(level->items));
    if (level->items.empty()) break;
  }
  std::vector<const Arg*> scalars;
  flatten(call.arg(0), shape, 0, scalars);
  DType dtype = scalars.empty() ? DType::Float32 : DType::Bool;
  for (const Arg* scalar : scalars) dtype = promote(dtype, Call::scalar_dtype(*scalar));
  Array result = call.make(chosen_dtype(call, dtype), shape);
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    const Array element = call.operand(*scalars[i], result.dtype, {});
    if (call.has_data()) result.data[i] = element.data[0];
  }
  call.give(std::move(result));
}

Arg draw_data(Draw& draw, int dim) {
  if (dim == draw.rank()) return draw.scalar(draw.self().dtype);
  Arg list = Arg::of_list({});
  for (std::int64_t i = 0; i < draw.shape()[dim]; ++i) list.items.push_back(draw_data(draw, dim + 1));
  return list;
}

enum class Fill : std::uint8_t { Zeros, Ones, Given, Nothing };

// The kernel of `zeros`, `full_like`, `new_ones` and so on. Their parameters are, in order: a prototype
// tensor, a size and a fill value, each of which only some ops have, and finally the dtype.
template <Fill With>
void constant(Call& call) {
  const bool has_prototype = call.arg(0).is(Arg::Kind::Name);
  const int size = has_prototype ? 1 : 0;
  const bool sized = call.op().parameters[size].type == Parameter::Type::Ints;
  const Arg value = With == Fill::Given ? call.arg(dtype_parameter(call.op()) - 1)
                                        : Arg::of_int(With == Fill::Ones ? 1 : 0);
  if (With == Fill::Given && !has_prototype && call.paddle() && !call.given(2))
    not_modelled("a fill value without a dtype");
  const DType dtype = chosen_dtype(call, has_prototype         ? call.layout().dtype
                                         : With == Fill::Given ? Call::scalar_dtype(value)
                                                               : DType::Float32);
  const Dims shape = sized ? call.ints(size) : call.layout().shape;
  check_shape(shape);
  Array result = call.operand(value, dtype, shape);
  if (With == Fill::Nothing) result.reliability = Reliability::Uninitialized;
  call.give(std::move(result));
}

void draw_constant(Draw& draw) {
  const Op& op = *draw.statement().op;
  const bool has_prototype = op.parameters[0].type == Parameter::Type::Tensor;
  const DType dtype = has_prototype && draw.percent(20) ? draw.dtype() : draw.self().dtype;
  for (int i = 0; i < std::ssize(op.parameters); ++i) {
    if (op.parameters[i].type == Parameter::Type::Ints) draw.set(i, draw.shape());
    if (op.parameters[i].type == Parameter::Type::Scalar) draw.set(i, draw.scalar(dtype));
  }
  if (!has_prototype || dtype != draw.self().dtype) draw.set(dtype_parameter(op), Arg::of_dtype(dtype));
}

// The arguments of `arange` are values, so the limit for sizes doesn't apply. A framework may count the
// elements in doubles, which must be exact.
std::int64_t range_argument(const Call& call, int parameter) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 50;
  const std::int64_t value = call.arg(parameter).integer;
  if (value > kLimit || value < -kLimit) not_modelled("a range past 2^50");
  return value;
}

void arange(Call& call) {
  const std::int64_t start = call.given(1) ? range_argument(call, 0) : 0;
  const std::int64_t end = range_argument(call, call.given(1) ? 1 : 0);
  const std::int64_t step = range_argument(call, 2);
  if (step == 0 || end == start || (end < start) != (step < 0)) not_modelled("an empty range");
  Array result =
      call.make(chosen_dtype(call, DType::Int64), {(std::abs(end - start) - 1) / std::abs(step) + 1});
  for (std::int64_t i = 0; i < std::ssize(result.data); ++i) {
    result.data[i] = call.operand(Arg::of_int(start + i * step), result.dtype, {}).data[0];
  }
  call.give(std::move(result));
}

void draw_arange(Draw& draw) {
  const std::int64_t most = draw.stresses() ? kMaxElements : 40;
  const std::int64_t count = draw.rank() > 0 ? std::clamp<std::int64_t>(draw.shape().back(), 1, most) : 3;
  std::int64_t start = draw.percent(40) ? draw.between(1, 3) : 0;
  std::int64_t step = 1;
  if (const std::optional<std::int64_t> wide = draw.wide_integer(draw.self().dtype))
    (draw.percent(50) ? start : step) = *wide;
  const bool has_start = start != 0 || step != 1;
  draw.set(0, has_start ? start : count);
  if (has_start) draw.set(1, start + count * step);
  if (step != 1) draw.set(2, step);
  if (draw.percent(60)) draw.set(3, Arg::of_dtype(draw.self().dtype));
}

void eye(Call& call) {
  Array result = call.make(chosen_dtype(call, DType::Float32), {call.integer(0), call.integer(0)});
  for (std::size_t i = 0; i < result.data.size(); i += result.shape[0] + 1) {
    result.data[i] = convert(Number::of_integer(1), DType::Int64, result.dtype);
  }
  call.give(std::move(result));
}

template <Fill With>
Op sized(std::string_view name) {
  return {.name = name,
          .signature = With == Fill::Given ? "Ints size, Scalar fill_value, *, DType dtype=None"
                                           : "Ints size, *, DType dtype=None",
          .kernel = constant<With>,
          .draw = draw_constant,
          .torch = {kFunction},
          .paddle = {kFunction,
                     kNoComplex,
                     {},
                     0,
                     With == Fill::Given ? "(shape, fill_value, *, dtype)" : "(shape, *, dtype)"}};
}

template <Fill With>
Op like(std::string_view name) {
  return {
      .name = name,
      .signature = With == Fill::Given ? "Tensor input, Scalar fill_value, *, DType dtype=None"
                                       : "Tensor input, *, DType dtype=None",
      .traits = kKeepsOrder,
      .kernel = constant<With>,
      .draw = draw_constant,
      .torch = {kFunction},
      .paddle = {
          kFunction, kNoComplex, {}, 0, With == Fill::Given ? "(x, fill_value, *, dtype)" : "(x, *, dtype)"}};
}

template <Fill With>
Op derived(std::string_view name) {
  return {.name = name,
          .signature = With == Fill::Given ? "Tensor input, Ints size, Scalar fill_value, *, DType dtype=None"
                                           : "Tensor input, Ints size, *, DType dtype=None",
          .kernel = constant<With>,
          .draw = draw_constant,
          .torch = {kMethod},
          .paddle = {kMethod, kNoComplex}};
}

}  // namespace

std::vector<Op> factory_ops() {
  return {
      {.name = "tensor",
       .signature = "Data data, *, DType dtype=None",
       .kernel = tensor,
       .draw =
           [](Draw& draw) {
             if (!draw.needs_elements(0) || !draw.needs(draw.self().numel() <= 8)) return;
             draw.set(0, draw_data(draw, 0));
             draw.set(1, Arg::of_dtype(draw.self().dtype));
           },
       .torch = {kFunction},
       .paddle = {kFunction, kPaddleCopyable, {}, 0, "to_tensor(data, *, dtype)"}},
      sized<Fill::Zeros>("zeros"),
      sized<Fill::Ones>("ones"),
      sized<Fill::Given>("full"),
      sized<Fill::Nothing>("empty"),
      like<Fill::Zeros>("zeros_like"),
      like<Fill::Ones>("ones_like"),
      like<Fill::Given>("full_like"),
      like<Fill::Nothing>("empty_like"),
      derived<Fill::Zeros>("new_zeros"),
      derived<Fill::Ones>("new_ones"),
      derived<Fill::Given>("new_full"),
      derived<Fill::Nothing>("new_empty"),
      {.name = "arange",
       .signature = "Int start, Int end=None, Int step=1, *, DType dtype=None",
       .kernel = arange,
       .draw = draw_arange,
       .torch = {kFunction, kReals},
       .paddle = {kFunction, kWide}},
      {.name = "eye",
       .signature = "Int n, *, DType dtype=None",
       .kernel = eye,
       .draw =
           [](Draw& draw) {
             draw.set(0, draw.rank() > 0 ? std::clamp<std::int64_t>(draw.shape().back(), 1, 5) : 2);
             draw.set(1, Arg::of_dtype(draw.self().dtype));
           },
       .torch = {kFunction},
       .paddle = {kFunction, kWide, {}, 0, "(num_rows, *, dtype)"}},
  };
}

}  // namespace conform
