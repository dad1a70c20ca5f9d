#include "engine/tensor/dtype.h"

#include "engine/support/error.h"
#include "engine/support/messages.h"

namespace conform {

std::string_view to_string(Dialect dialect) { return dialect == Dialect::Torch ? "torch" : "paddle"; }

std::optional<Dialect> parse_dialect(std::string_view name) {
  for (Dialect dialect : {Dialect::Torch, Dialect::Paddle}) {
    if (to_string(dialect) == name) return dialect;
  }
  return std::nullopt;
}

std::string_view to_string(DType dtype) {
  constexpr std::array<std::string_view, kDTypes.size() + 1> kNames = {
      "bool",    "uint8",    "int8",    "int16",   "int32",     "int64",
      "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return kNames[static_cast<std::size_t>(dtype)];
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (DType dtype : kDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  return name == to_string(DType::Complex128) ? std::optional(DType::Complex128) : std::nullopt;
}

DType dtype_named(std::string_view name) {
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  std::vector<std::string> names;
  names.reserve(kDTypes.size());
  for (const DType dtype : kDTypes) names.emplace_back(to_string(dtype));
  throw CaseError(unknown("dtype", name, names));
}

}  // namespace conform
