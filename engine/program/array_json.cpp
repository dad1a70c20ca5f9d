#include "engine/program/array_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "engine/program/printer.h"
#include "engine/support/json_members.h"
#include "engine/support/messages.h"
#include "engine/tensor/data_rule.h"
#include "engine/tensor/errors.h"

namespace conform {
namespace {

Json real_to_json(double value) {
  if (std::isfinite(value)) return value;
  return print_element(Number::of_real(value), DType::Float64);
}

Json element_to_json(Number number, DType dtype) {
  if (dtype == DType::Bool) return number.integer() != 0;
  if (is_integral(dtype)) return number.integer();
  if (is_float(dtype)) return real_to_json(number.real());
  return {{"re", real_to_json(number.complex().real())}, {"im", real_to_json(number.complex().imag())}};
}

std::string element_text(Number number, DType dtype) {
  if (dtype == DType::Bool) return number.integer() != 0 ? "true" : "false";
  if (is_complex(dtype)) {
    return fmt::format(R"({{"re": {}, "im": {}}})",
                       element_text(Number::of_real(number.complex().real()), DType::Float32),
                       element_text(Number::of_real(number.complex().imag()), DType::Float32));
  }
  const std::string text = print_element(number, dtype);
  return std::isfinite(as_real(number, dtype)) ? text : fmt::format("\"{}\"", text);
}

[[noreturn]] void refuse_range(const Json& json, DType dtype) {
  throw CaseError(fmt::format("{} is outside the range of {}", dump(json), to_string(dtype)));
}

std::int64_t read_integer(const Json& json, DType dtype) {
  if (json.is_number_float()) {
    // Other tools may write an integer as 2.0. From 2^53 on, such a float may have lost digits.
    const double value = json.get<double>();
    if (std::abs(value) >= 0x1p63) refuse_range(json, dtype);
    if (value != std::trunc(value) || std::abs(value) >= 0x1p53) refuse_value("an integer", json);
  } else if (!json.is_number()) {
    refuse_value("an integer", json);
  }
  const auto value = json.get<std::int64_t>();
  if ((json.is_number_unsigned() && value < 0) || !in_range(dtype, value)) refuse_range(json, dtype);
  return value;
}

bool read_truth(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json != 0 && json != 1) refuse_value("true or false", json);
  return json == 1;
}

double read_real(const Json& json, DType dtype) {
  if (json.is_number()) {
    const double value = round_to(dtype, json.get<double>());
    if (!std::isfinite(value)) refuse_range(json, dtype);
    return value;
  }
  if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (json == "inf") return std::numeric_limits<double>::infinity();
  if (json == "-inf") return -std::numeric_limits<double>::infinity();
  refuse_value(R"(a number, "nan", "inf" or "-inf")", json);
}

Number read_element(const Json& json, DType dtype) {
  if (dtype == DType::Bool) return Number::of_integer(read_truth(json) ? 1 : 0);
  if (is_integral(dtype)) return Number::of_integer(read_integer(json, dtype));
  if (is_float(dtype)) return Number::of_real(read_real(json, dtype));
  if (!json.is_object()) return Number::of_complex(read_real(json, DType::Float32));
  check_keys(json, {"re", "im"}, 2);
  return Number::of_complex({read_real(json["re"], DType::Float32), read_real(json["im"], DType::Float32)});
}

DType read_dtype(const Json& json) {
  std::string name = read_string(json);
  if (constexpr std::string_view kPrefix = "torch."; name.starts_with(kPrefix)) name.erase(0, kPrefix.size());
  return dtype_named(name);
}

Dims read_shape(const Json& json) {
  if (!json.is_array()) refuse_value("a list of sizes", json);
  try {
    Dims shape;
    for (const Json& size : json) shape.push_back(read_integer(size, DType::Int64));
    check_shape(shape);
    return shape;
  } catch (const EngineError& error) {
    throw CaseError(error.what());
  }
}

void append_element(const Json& json, Array& array) {
  try {
    array.data.push_back(read_element(json, array.dtype));
  } catch (const CaseError& error) {
    throw CaseError(fmt::format("element {}: {}", array.data.size() + 1, error.what()));
  }
}

// Nested lists must match the shape exactly. A transposed table would have the right number of elements in
// the wrong order.
void append_nested(const Json& json, int dim, Array& array) {
  if (dim == array.rank()) return append_element(json, array);
  if (!json.is_array() || std::ssize(json) != array.shape[dim]) {
    refuse_value(fmt::format("a list of {} for dimension {} of shape {}", array.shape[dim], dim,
                             to_string(array.shape)),
                 json);
  }
  for (const Json& item : json) append_nested(item, dim + 1, array);
}

DataRule read_rule(const Json& json) {
  DataRule rule{.kind = read_member(json, "rule", name_up_to(DataRule::Kind::Cycle))};
  std::vector<std::string> keys = {"rule", "low", "high", "seed", "scale"};
  if (rule.kind == DataRule::Kind::Cycle) keys.emplace_back("stride");
  check_keys(json, keys, 3);
  const auto read = [&](const char* key, std::int64_t& number, std::int64_t least) {
    if (!json.contains(key)) return;
    at_place(key, [&] {
      number = read_integer(json[key], DType::Int32);
      if (number < least) refuse_value(fmt::format("an integer of at least {}", least), json[key]);
    });
  };
  read("low", rule.low, std::numeric_limits<std::int32_t>::min());
  read("high", rule.high, rule.low);
  read("seed", rule.seed, 0);
  read("stride", rule.stride, 0);
  if (!json.contains("scale")) return rule;
  rule.scale = read_member(json, "scale", [](const Json& scale) {
    if (!scale.is_number() || !(scale.get<double>() > 0)) refuse_value("a positive number", scale);
    return scale.get<double>();
  });
  return rule;
}

std::string list_text(const Array& array) {
  std::vector<std::string> data;
  data.reserve(array.data.size());
  for (const Number number : array.data) data.push_back(element_text(number, array.dtype));
  return fmt::format("[{}]", join(data));
}

std::string rule_text(const DataRule& rule) {
  return fmt::format(R"({{"rule": "{}", "low": {}, "high": {}, "seed": {}{}{}}})", to_string(rule.kind),
                     rule.low, rule.high, rule.seed,
                     rule.stride == 1 ? "" : fmt::format(R"(, "stride": {})", rule.stride),
                     rule.scale == 1 ? "" : R"(, "scale": )" + dump(rule.scale));
}

void read_data(const Json& json, Array& array) {
  if (json.contains("rule")) {
    try {
      array = array_by_rule(array.dtype, array.shape, read_rule(json));
      return;
    } catch (const Unsupported& error) {
      throw CaseError(error.what());
    }
  }
  if (json.is_object() && array.rank() > 0) refuse_value(R"(a list, or an object with "rule")", json);
  const bool flat = json.is_array() && (json.empty() || !json.front().is_array());
  if (!flat) return append_nested(json, 0, array);
  if (std::ssize(json) != array.numel()) {
    throw CaseError(fmt::format("shape {} needs {}, found {}", to_string(array.shape),
                                counted(array.numel(), "element"), json.size()));
  }
  array.data.reserve(json.size());
  for (const Json& item : json) append_element(item, array);
}

}  // namespace

Json to_json(const Array& array) {
  if (rule_of(array) != nullptr) return Json::parse(print_array(array));
  Json data = Json::array();
  for (const Number number : array.data) data.push_back(element_to_json(number, array.dtype));
  Json json = {{"dtype", to_string(array.dtype)},
               {"shape", std::vector<std::int64_t>(array.shape.begin(), array.shape.end())}};
  json["data"] = std::move(data);
  return json;
}

Array array_from_json(const Json& json) {
  check_keys(json, {"dtype", "shape", "data"}, 3);
  Array array{.dtype = at_place("dtype", [&] { return read_dtype(json["dtype"]); }),
              .shape = at_place("shape", [&] { return read_shape(json["shape"]); })};
  at_place("data", [&] { read_data(json["data"], array); });
  return array;
}

std::string print_array(const Array& array) {
  const DataRule* rule = rule_of(array);
  return fmt::format(R"({{"dtype": "{}", "shape": {}, "data": {}}})", to_string(array.dtype),
                     to_string(array.shape), rule != nullptr ? rule_text(*rule) : list_text(array));
}

}  // namespace conform
