#pragma once

#include "engine/support/json.h"
#include "engine/tensor/array.h"

// Arrays to and from a worker. Elements travel as the 64 bits of their Number, so nothing is rounded on the
// way.
namespace conform {

Json encode_array(const Array& array);

// These throw an EngineError for what the engine can't hold, and the JSON library's errors for the rest.
DType decode_dtype(const Json& name);
Dims decode_dims(const Json& values);
Array decode_array(const Json& tensor);

}  // namespace conform
