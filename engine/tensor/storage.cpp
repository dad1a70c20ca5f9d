#include "engine/tensor/storage.h"

#include <cmath>
#include <cstring>

#include "engine/tensor/errors.h"

namespace conform {
namespace {

// Each byte of data has a tag byte. The tag holds the byte's reliability, whether it belongs to a zero or NaN
// whose sign is unspecified, and the dtype that wrote it.
constexpr std::uint8_t kReliabilityBits = 0x07;
constexpr std::uint8_t kSignUnspecified = 0x08;
constexpr std::uint8_t kDTypeBits = 0xf0;

// A complex number is tagged as its two float parts, because reading those is not a bit cast.
constexpr std::uint8_t dtype_tag(DType dtype) {
  if (is_complex(dtype)) dtype = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  return static_cast<std::uint8_t>(static_cast<unsigned>(dtype) << 4U);
}

// Converts between a Number and its representation in memory, which is a `Raw`.
template <DType Type, class Raw>
struct Codec {
  using Bits = Raw;
  static Number decode(Raw raw) {
    if constexpr (kHalves.has(Type)) {
      return Number::of_real(from_half_bits(Type, raw));
    } else if constexpr (is_float(Type)) {
      return Number::of_real(raw);
    } else {
      return Number::of_integer(raw);
    }
  }
  static Raw encode(Number number) {
    if constexpr (kHalves.has(Type)) {
      return to_half_bits(Type, number.real());
    } else if constexpr (is_float(Type)) {
      return static_cast<Raw>(number.real());
    } else {
      return static_cast<Raw>(number.integer());
    }
  }
};

struct WideComplexCodec {
  using Bits = std::array<double, 2>;
  static Number decode(Bits raw) { return Number::of_complex({raw[0], raw[1]}); }
  static Bits encode(Number number) { return {number.complex().real(), number.complex().imag()}; }
};

template <class Visit>
void with_codec(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8:
      return visit(Codec<DType::UInt8, std::uint8_t>());
    case DType::Int8:
      return visit(Codec<DType::Int8, std::int8_t>());
    case DType::Int16:
      return visit(Codec<DType::Int16, std::int16_t>());
    case DType::Int32:
      return visit(Codec<DType::Int32, std::int32_t>());
    case DType::Int64:
    case DType::Complex64:
      return visit(Codec<DType::Int64, std::int64_t>());
    case DType::Float16:
      return visit(Codec<DType::Float16, std::uint16_t>());
    case DType::BFloat16:
      return visit(Codec<DType::BFloat16, std::uint16_t>());
    case DType::Float32:
      return visit(Codec<DType::Float32, float>());
    case DType::Float64:
      return visit(Codec<DType::Float64, double>());
    case DType::Complex128:
      return visit(WideComplexCodec());
  }
}

// Lowers the reliability of `array` according to the tags of the element just read. It is needed only if they
// say something other than "exact, and written with this dtype".
void merge_tags(Array& array, std::span<const std::uint8_t> tags, Number element) {
  for (std::uint8_t tag : tags) {
    auto reliability = static_cast<Reliability>(tag & kReliabilityBits);
    const bool sign_unspecified = (tag & kSignUnspecified) != 0;
    if ((tag & kDTypeBits) != dtype_tag(array.dtype)) {
      // This is a bit cast. If the bits form a NaN or a subnormal, hardware may quieten it or flush it to
      // zero.
      const Complex value = is_integral(array.dtype) ? Complex() : as_complex(element, array.dtype);
      const double least = array.dtype == DType::Float64   ? 0x1p-1022
                           : array.dtype == DType::Float16 ? 0x1p-14
                                                           : 0x1p-126;
      const auto is_nan_or_subnormal = [&](double part) { return part != 0 && !(std::abs(part) >= least); };
      if (sign_unspecified || reliability == Reliability::Rounded || is_nan_or_subnormal(value.real()) ||
          is_nan_or_subnormal(value.imag())) {
        reliability = least_reliable(reliability, Reliability::Unreliable);
      }
    }
    array.reliability = least_reliable(array.reliability, reliability);
    array.sign_unspecified |= sign_unspecified;
  }
}

bool is_zero_or_nan(Number number, DType dtype) {
  const Complex value = as_complex(number, dtype);
  return !(std::abs(value.real()) > 0) || (is_complex(dtype) && !(std::abs(value.imag()) > 0));
}

}  // namespace

void Storage::reset(std::int64_t bytes) {
  cells_.assign(2 * bytes, static_cast<std::uint8_t>(Reliability::Uninitialized));
  std::fill_n(cells_.begin(), bytes, 0);
}

void Storage::grow(std::int64_t bytes) {
  const std::int64_t old = this->bytes();
  if (bytes <= old) return;
  Storage grown(bytes);
  std::copy_n(cells_.begin(), old, grown.cells_.begin());
  std::copy_n(cells_.begin() + old, old, grown.cells_.begin() + bytes);
  *this = std::move(grown);
}

void Storage::load(const Layout& layout, Array& array) const {
  array.dtype = layout.dtype;
  array.shape = layout.shape;
  array.data.resize(layout.numel());
  array.reliability = Reliability::Exact;
  array.sign_unspecified = false;
  const std::uint8_t* data = cells_.data();
  const std::uint8_t* tags = data + bytes();
  std::array<std::uint8_t, sizeof(WideComplexCodec::Bits)> exact_tags{};
  exact_tags.fill(dtype_tag(layout.dtype));
  Number* next = array.data.data();
  with_codec(layout.dtype, [&]<class C>(C) {
    constexpr std::int64_t kSize = sizeof(typename C::Bits);
    for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
      typename C::Bits raw;
      std::memcpy(&raw, data + at * kSize, kSize);
      *next = C::decode(raw);
      if (std::memcmp(tags + at * kSize, exact_tags.data(), kSize) != 0)
        merge_tags(array, {tags + at * kSize, kSize}, *next);
      ++next;
    });
  });
  if (layout.dtype == DType::Bool) {
    for (Number number : array.data) {
      if (number.integer() > 1) throw Undefined("a bool byte other than 0 and 1");
    }
  }
}

void Storage::store(const Layout& layout, const Array& value, std::span<const std::uint8_t> only) {
  std::uint8_t* data = cells_.data();
  std::uint8_t* tags = data + bytes();
  const int tag = dtype_tag(layout.dtype) | static_cast<int>(value.reliability);
  const bool sign_unspecified = value.sign_unspecified && !is_integral(layout.dtype);
  std::size_t next = 0;
  with_codec(layout.dtype, [&]<class C>(C) {
    constexpr std::int64_t kSize = sizeof(typename C::Bits);
    for_each_offset(layout.shape, layout.strides, layout.offset, [&](std::int64_t at) {
      const std::size_t i = next++;
      if (!only.empty() && only[i] == 0) return;
      const typename C::Bits raw = C::encode(value.data[i]);
      std::memcpy(data + at * kSize, &raw, kSize);
      const bool has_any_sign = sign_unspecified && is_zero_or_nan(value.data[i], layout.dtype);
      std::memset(tags + at * kSize, has_any_sign ? tag | kSignUnspecified : tag, kSize);
    });
  });
}

}  // namespace conform
