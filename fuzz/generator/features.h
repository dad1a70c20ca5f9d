#pragma once

#include <cstdint>
#include <vector>

#include "engine/eager/reference.h"
#include "fuzz/generator/usage.h"

namespace conform::selection {

// The hash of one situation that a program tests. Examples are an op in one form, a kind of write to a kind
// of layout, the order of a read and a write, a kind of returned tensor, and a broken precondition.
using Feature = std::uint64_t;

// Replaces `features` with the program's distinct features. With `observable`, keeps only those where a
// compiler's mistake would change what the caller sees.
void find_features(const Case& program, const Reference& reference, const Usage& usage, bool observable,
                   std::vector<Feature>& features);

// Adds features that test the lowering of each op by itself: the op with its dtype, with its operand's
// layout, and with the optional arguments that it is given.
void add_lowering_features(const Usage& usage, bool observable, std::vector<Feature>& features);

}  // namespace conform::selection
