#pragma once

#include "engine/program/program.h"
#include "fuzz/generator/choices.h"

namespace conform {

// Writes one or two small layers of a neural network, or an optimizer step, with random sizes and data.
// `dtype` must be a float. The case is verified but not evaluated, and it may call unmodelled ops.
Case draw_layers(Dialect dialect, DType dtype, Choices& choices);

}  // namespace conform
