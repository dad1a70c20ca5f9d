#include "engine/ops/positions.h"

#include "engine/ops/exactness.h"
#include "engine/ops/geometry.h"

namespace conform {
namespace {

void accumulate_into(Call& call, Array& result, const Positions& positions, const Array& source) {
  std::vector<std::size_t> order(positions.at.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(positions.at[i], i); });
  Sum sum(result.dtype);
  for (auto next = order.begin(); next != order.end();) {
    const std::int64_t at = positions.at[*next];
    sum.restart();
    sum.add(result.data[at]);
    for (; next != order.end() && positions.at[*next] == at; ++next) sum.add(source.data[*next]);
    result.data[at] = sum.total();
  }
  sum.finish(call, result);
}

}  // namespace

Layout dense_layout(const Call& call) { return contiguous_layout(call.layout().dtype, call.layout().shape); }

Positions positions_of(const Call& call, const Layout& part) {
  check_shape(part.shape);
  Positions positions{part.shape};
  if (!call.has_data()) return positions;
  positions.at.reserve(part.numel());
  for_each_offset(part.shape, part.strides, part.offset,
                  [&](std::int64_t at) { positions.at.push_back(at); });
  return positions;
}

std::int64_t checked_index(const Call& call, std::int64_t index, std::int64_t size, bool negative) {
  // Paddle checks the bounds in some kernels, and reads or writes outside its tensor in others.
  if (call.paddle() && (index >= size || index < (negative ? -size : 0)))
    not_modelled("an index out of range");
  if (index < 0 && !negative) reject(Precondition::Index, "index {} is negative", index);
  return wrap_index(index, size);
}

std::vector<std::int64_t> read_indices(Call& call, const Arg& name, std::int64_t size, IndexRules rules) {
  const DType dtype = call.layout(name).dtype;
  if (dtype != DType::Int64 && !(dtype == DType::Int32 && rules.int32)) {
    if (is_integral(dtype) || call.paddle()) not_modelled(fmt::format("an index of {}", to_string(dtype)));
    reject(Precondition::DType, "an index must be an integer, found {}", to_string(dtype));
  }
  const Array& index = call.exact_array(name);
  std::vector<std::int64_t> places;
  places.reserve(index.data.size());
  for (const Number number : index.data)
    places.push_back(checked_index(call, number.integer(), size, rules.negative));
  return places;
}

std::vector<std::int64_t> true_places(Call& call, const Arg& mask, const Dims& shape) {
  const Array flags = broadcast_to(call.exact_array(mask), shape);
  std::vector<std::int64_t> places;
  for (std::int64_t i = 0; i < std::ssize(flags.data); ++i) {
    if (is_true(flags.data[i], flags.dtype)) places.push_back(i);
  }
  return places;
}

Effect& give_taken(Call& call, const Positions& positions) {
  const Array& input = call.array();
  Array result = call.make(input.dtype, positions.shape);
  for (std::size_t i = 0; i < result.data.size(); ++i) result.data[i] = input.data[positions.at[i]];
  return call.give(std::move(result));
}

Effect& give_replaced(Call& call, const Positions& positions, const Array& source, bool accumulate) {
  Array result = call.array();
  std::vector<std::uint8_t> touched(result.data.size());
  for (std::size_t i = 0; i < positions.at.size(); ++i) {
    const std::int64_t at = positions.at[i];
    if (touched[at] != 0 && !accumulate)
      throw Undefined("repeated indices in a write that doesn't accumulate");
    touched[at] = 1;
    if (!accumulate) result.data[at] = source.data[i];
  }
  if (accumulate) accumulate_into(call, result, positions, source);
  result.reliability = least_reliable(result.reliability, source.reliability);
  result.sign_unspecified |= source.sign_unspecified;
  Effect& effect = call.give(std::move(result));
  if (call.in_place() || call.op().role == Role::Write) {
    effect.touched = std::move(touched);
    if (!accumulate && effect.value.reliability == Reliability::Uninitialized)
      effect.value.reliability = source.reliability;
  }
  effect.order_known = call.paddle();  // Some PyTorch ops keep the operand's strides and even its offset.
  return effect;
}

const Array& same_dtype_array(Call& call, int parameter) {
  const DType dtype = call.layout(parameter).dtype;
  if (dtype != call.layout().dtype) {
    if (call.paddle() || call.layout(parameter).rank() == 0) not_modelled("this mix of dtypes");
    reject(Precondition::DType, "'{}' is {}, and the tensor {}", call.op().parameters[parameter].name,
           to_string(dtype), to_string(call.layout().dtype));
  }
  return call.array(parameter);
}

}  // namespace conform
