#include "engine/eager/encoding.h"

#include <nlohmann/json.hpp>

#include "engine/tensor/errors.h"

namespace conform {

Json encode_array(const Array& array) {
  std::vector<std::int64_t> bits;
  bits.reserve(array.data.size());
  for (Number number : array.data) bits.push_back(number.integer());
  return {{"dtype", to_string(array.dtype)},
          {"shape", std::vector<std::int64_t>(array.shape.begin(), array.shape.end())},
          {"bits", bits}};
}

DType decode_dtype(const Json& name) {
  const std::optional<DType> dtype = parse_dtype(name.get<std::string>());
  if (!dtype) throw Unsupported("a result has dtype " + name.get<std::string>());
  return *dtype;
}

Dims decode_dims(const Json& values) {
  Dims dims;
  for (const Json& value : values) dims.push_back(value.get<std::int64_t>());
  return dims;
}

Array decode_array(const Json& tensor) {
  Array array{.dtype = decode_dtype(tensor.at("dtype")), .shape = decode_dims(tensor.at("shape"))};
  for (const Json& bits : tensor.at("bits"))
    array.data.push_back(Number::of_integer(bits.get<std::int64_t>()));
  return array;
}

}  // namespace conform
