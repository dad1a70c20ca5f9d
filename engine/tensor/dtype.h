#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace conform {

// The framework whose eager semantics apply: which ops return views, how dtypes promote and what is legal.
enum class Dialect : std::uint8_t { Torch, Paddle };
std::string_view to_string(Dialect dialect);
std::optional<Dialect> parse_dialect(std::string_view name);

// The order matters: apart from a few exceptions, `promote` returns the later of two dtypes.
enum class DType : std::uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,  // Only unmodelled ops use it. A Number stores it with the precision of complex64.
};

// The dtypes that modelled ops support.
inline constexpr std::array kDTypes = {DType::Bool,    DType::UInt8,   DType::Int8,     DType::Int16,
                                       DType::Int32,   DType::Int64,   DType::Float16,  DType::BFloat16,
                                       DType::Float32, DType::Float64, DType::Complex64};
std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
DType dtype_named(std::string_view name);  // Throws CaseError for an unknown name.

// PyTorch's dtype categories, from the lowest to the highest. Type promotion compares them.
enum class Category : std::uint8_t { Bool, Integer, Float, Complex };

constexpr Category category(DType dtype) {
  if (dtype == DType::Bool) return Category::Bool;
  if (dtype <= DType::Int64) return Category::Integer;
  return dtype >= DType::Complex64 ? Category::Complex : Category::Float;
}
constexpr bool is_integral(DType dtype) { return dtype <= DType::Int64; }  // Bool included.
constexpr bool is_float(DType dtype) { return category(dtype) == Category::Float; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::Complex64; }

constexpr std::int64_t byte_size(DType dtype) {
  constexpr std::array<std::int64_t, kDTypes.size() + 1> kSizes = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[static_cast<std::size_t>(dtype)];
}

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (DType dtype : dtypes) bits_ |= 1U << static_cast<unsigned>(dtype);
  }
  constexpr bool has(DType dtype) const { return (bits_ >> static_cast<unsigned>(dtype) & 1U) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr DTypeSet operator|(DTypeSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr DTypeSet operator&(DTypeSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr DTypeSet operator-(DTypeSet other) const { return from_bits(bits_ & ~other.bits_); }

 private:
  static constexpr DTypeSet from_bits(unsigned bits) {
    DTypeSet set;
    set.bits_ = bits;
    return set;
  }
  unsigned bits_ = 0;
};

inline constexpr DTypeSet kBool = {DType::Bool};
inline constexpr DTypeSet kSmallInts = {DType::UInt8, DType::Int8, DType::Int16};
inline constexpr DTypeSet kWideInts = {DType::Int32, DType::Int64};
inline constexpr DTypeSet kInts = kSmallInts | kWideInts;
inline constexpr DTypeSet kHalves = {DType::Float16, DType::BFloat16};
inline constexpr DTypeSet kWideFloats = {DType::Float32, DType::Float64};
inline constexpr DTypeSet kFloats = kHalves | kWideFloats;
inline constexpr DTypeSet kComplex = {DType::Complex64};
// The integers and floats of 32 and 64 bits.
inline constexpr DTypeSet kWide = kWideInts | kWideFloats;
inline constexpr DTypeSet kReals = kInts | kFloats;
inline constexpr DTypeSet kNumbers = kReals | kComplex;
inline constexpr DTypeSet kAnyDType = kBool | kNumbers;

}  // namespace conform
