#pragma once

#include "engine/support/json.h"
#include "engine/tensor/array.h"

// Converts arrays to and from the JSON that a worker exchanges. Each element is sent as the 64 bits of its
// Number, so nothing is rounded.
namespace conform {

Json encode_array(const Array& array);

// These throw an EngineError for a value that the engine can't represent, and the JSON library's exceptions
// for malformed input.
DType decode_dtype(const Json& name);
Dims decode_dims(const Json& values);
Array decode_array(const Json& tensor);

}  // namespace conform
