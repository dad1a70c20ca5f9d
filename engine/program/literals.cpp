#include "engine/program/literals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {
namespace {

constexpr auto kDTypeAliases =
    std::to_array<std::pair<std::string_view, DType>>({{"short", DType::Int16},
                                                       {"int", DType::Int32},
                                                       {"long", DType::Int64},
                                                       {"half", DType::Float16},
                                                       {"float", DType::Float32},
                                                       {"double", DType::Float64},
                                                       {"cfloat", DType::Complex64},
                                                       {"cdouble", DType::Complex128},
                                                       {"complex128", DType::Complex128}});

constexpr auto kMemoryFormats = std::to_array<std::string_view>(
    {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"});

Arg complex_arg(Complex value) {
  return {.kind = Arg::Kind::Complex, .items = {Arg::of_float(value.real()), Arg::of_float(value.imag())}};
}

Complex value_of(const Arg& number) {
  if (number.is(Arg::Kind::Complex)) return {number.items[0].real, number.items[1].real};
  return number.as_real();
}

// Returns nothing if the operator is unsupported, or the result is not an integer that fits in int64.
std::optional<std::int64_t> folded_integers(std::int64_t a, std::string_view symbol, std::int64_t b) {
  constexpr int kBits = 64;
  std::int64_t result = 1;
  bool overflows = true;
  if (symbol == "+") overflows = __builtin_add_overflow(a, b, &result);
  if (symbol == "-") overflows = __builtin_sub_overflow(a, b, &result);
  if (symbol == "*") overflows = __builtin_mul_overflow(a, b, &result);
  if (symbol == "//" && b > 0) return a / b - (a % b < 0 ? 1 : 0);
  if (symbol == "**" && b >= 0 && b < kBits) {
    overflows = false;
    for (std::int64_t i = 0; i < b; ++i) overflows |= __builtin_mul_overflow(result, a, &result);
  }
  return overflows ? std::nullopt : std::optional(result);
}

}  // namespace

Arg parse_number(std::string_view digits, bool negative) {
  if (digits.size() > 1 && digits.ends_with('j') && !digits.ends_with("jj"))
    return complex_arg({0, value_of(parse_number(digits.substr(0, digits.size() - 1), negative)).real()});
  const std::string text = fmt::format("{}{}", negative ? "-" : "", digits);
  const char* end = text.data() + text.size();
  const bool whole = digits.find_first_not_of("0123456789") == std::string_view::npos;
  Arg number = whole ? Arg::of_int(0) : Arg::of_float(0);
  const std::from_chars_result read = whole ? std::from_chars(text.data(), end, number.integer)
                                            : std::from_chars(text.data(), end, number.real);
  if (read.ptr != end) throw CaseError(fmt::format("{} is not a decimal number", quote(text)));
  if (read.ec != std::errc()) {
    throw CaseError(fmt::format("{} doesn't fit {}", quote(text), whole ? "int64" : "float64"));
  }
  return number;
}

std::optional<Arg> framework_constant(std::string_view name) {
  for (const auto& [alias, dtype] : kDTypeAliases) {
    if (alias == name) return Arg::of_dtype(dtype);
  }
  if (std::ranges::count(kMemoryFormats, name) > 0)
    return Arg::of_text(Arg::Kind::MemoryFormat, std::string(name));
  return name == "pi" ? std::optional(Arg::of_float(std::numbers::pi)) : std::nullopt;
}

bool is_number(const Arg& arg) {
  return arg.is(Arg::Kind::Int) || arg.is(Arg::Kind::Float) || arg.is(Arg::Kind::Complex);
}

Arg negated(Arg number) {
  if (number.is(Arg::Kind::Int)) return folded(Arg::of_int(0), "-", number);
  if (number.is(Arg::Kind::Complex)) return complex_arg(-value_of(number));
  return std::isnan(number.real) ? number : Arg::of_float(-number.real);
}

Arg folded(const Arg& left, std::string_view symbol, const Arg& right) {
  const auto refuse = [&] {
    return CaseError(
        fmt::format("cannot evaluate {} on these constants; write the result instead", quote(symbol)));
  };
  if (left.is(Arg::Kind::Int) && right.is(Arg::Kind::Int) && symbol != "/" &&
      (symbol != "**" || right.integer >= 0)) {
    if (const std::optional<std::int64_t> result = folded_integers(left.integer, symbol, right.integer))
      return Arg::of_int(*result);
    throw refuse();
  }
  const auto calculate = [&](auto a, auto b) {
    if (symbol == "+") return a + b;
    if (symbol == "-") return a - b;
    if (symbol == "*") return a * b;
    if (symbol == "/" && b != 0.0) return a / b;
    if (symbol == "**" && std::real(a) > 0) return std::pow(a, b);
    throw refuse();
  };
  if (!left.is(Arg::Kind::Complex) && !right.is(Arg::Kind::Complex))
    return Arg::of_float(calculate(value_of(left).real(), value_of(right).real()));
  const Complex result = calculate(value_of(left), value_of(right));
  if (!std::isfinite(result.real()) || !std::isfinite(result.imag())) throw refuse();
  return complex_arg(result);
}

}  // namespace conform
