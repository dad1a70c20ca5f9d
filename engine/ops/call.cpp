#include "engine/ops/call.h"

#include <cmath>
#include <random>

#include "engine/ops/exactness.h"

namespace conform {

void not_modelled(std::string_view what) { throw Unsupported(fmt::format("{} is not modelled", what)); }

std::int64_t Call::bounded(const Arg& arg) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 28;
  if (arg.integer > kLimit || arg.integer < -kLimit) {
    throw TooLarge(
        fmt::format("{} is past the limit of {} for a size, stride or position", arg.integer, kLimit));
  }
  return arg.integer;
}

Dims Call::ints(int parameter) const {
  const Arg& list = arg(parameter);
  Dims values;
  if (list.is(Arg::Kind::Int)) values.push_back(bounded(list));
  for (const Arg& item : list.items) values.push_back(bounded(item));
  return values;
}

const Array& Call::array(const Arg& name) {
  const Array& array = operands_.read(name.name());
  reliability_ = least_reliable(reliability_, array.reliability);
  sign_unspecified_ |= array.sign_unspecified;
  return array;
}

const Array& Call::exact_array(const Arg& name) {
  const Array& array = this->array(name);
  if (array.reliability != Reliability::Exact) {
    throw Undefined(std::string(to_string(least_reliable(array.reliability, Reliability::Unreliable))));
  }
  return array;
}

Array Call::scalar(const Arg& scalar, DType dtype) const {
  const bool real = scalar.is(Arg::Kind::Float);
  const double value = scalar.as_real();
  if (category(dtype) == Category::Integer) {
    const bool fits = real ? std::abs(value) < 0x1p62 &&
                                 in_range(dtype, static_cast<std::int64_t>(std::floor(value))) &&
                                 in_range(dtype, static_cast<std::int64_t>(std::ceil(value)))
                           : in_range(dtype, scalar.integer);
    if (!fits) not_modelled(fmt::format("a scalar outside the range of {}", to_string(dtype)));
  } else if (dtype != DType::Bool && std::isfinite(value) && std::isinf(round_to(dtype, value))) {
    not_modelled(fmt::format("a scalar outside the range of {}", to_string(dtype)));
  }
  Array array{dtype, {}};
  if (!has_data_) return array;
  array.data = {real ? convert(Number::of_real(value), DType::Float64, dtype)
                     : convert(Number::of_integer(scalar.integer), DType::Int64, dtype)};
  // Paddle passes some scalars through float32, whatever the tensor's dtype.
  if (!is_integral(dtype) && !std::isnan(value) &&
      (array.real(0) != value || (paddle() && round_to(DType::Float32, value) != value))) {
    array.reliability = Reliability::Rounded;
  }
  return array;
}

Array Call::operand(const Arg& operand, DType dtype, const Dims& shape) {
  Array value = operand.is_scalar() ? scalar(operand, dtype) : cast(array(operand), dtype);
  reliability_ = least_reliable(reliability_, value.reliability);
  return broadcast_to(std::move(value), shape);
}

void Call::require_dtype(DType dtype) const {
  if (variant().dtypes.has(dtype)) return;
  if (variant().rejects.has(dtype)) reject(Precondition::DType, "not defined for {}", to_string(dtype));
  not_modelled(fmt::format("{} in the {} dialect", to_string(dtype), to_string(dialect_)));
}

Array Call::make(DType dtype, const Dims& shape) const {
  check_shape(shape);
  return {dtype, shape, std::vector<Number>(has_data_ ? numel(shape) : 0)};
}

Effect& Call::give(Array value) {
  check_shape(value.shape);
  const bool jumps = is_integral(value.dtype) || op().has(kDiscontinuous);
  value.reliability =
      least_reliable(value.reliability,
                     reliability_ == Reliability::Rounded && jumps ? Reliability::Unreliable : reliability_);
  if (value.data.empty()) value.reliability = Reliability::Exact;
  value.sign_unspecified |= sign_unspecified_;
  if (value.reliability != Reliability::Exact && rounding().mode == Rounding::Mode::Jittered)
    jitter(value, rounding().seed, magnitude_);
  Effect& effect = outcome_.effects.emplace_back();
  effect.value = std::move(value);
  return effect;
}

Effect& Call::give_view(const Layout& layout) {
  check_shape(layout.shape);
  Effect& effect = outcome_.effects.emplace_back();
  effect.kind = Effect::Kind::View;
  effect.tensor = effect.source = arg(0).name();
  effect.layout = layout;
  return effect;
}

void Call::give_same() { give_view(layout()).kind = Effect::Kind::Same; }

void Call::give_part(const Layout& part) {
  if (paddle() && !in_place() && part == layout()) return give_same();
  give_view(part);
}

void jitter(Array& value, std::uint64_t seed, double magnitude) {
  if (is_integral(value.dtype)) return;
  const double unit = epsilon(value.dtype);
  std::mt19937_64 random(seed);
  const auto perturb = [&](double exact) {
    if (!std::isfinite(exact)) return exact;
    const double units = static_cast<double>(random() % 4) - 1.5;
    return round_to(value.dtype, exact + units * unit * std::max(std::abs(exact), magnitude));
  };
  for (Number& number : value.data) {
    number = is_complex(value.dtype)
                 ? Number::of_complex({perturb(number.complex().real()), perturb(number.complex().imag())})
                 : Number::of_real(perturb(number.real()));
  }
}

}  // namespace conform
