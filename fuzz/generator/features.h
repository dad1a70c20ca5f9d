#pragma once

#include <cstdint>
#include <vector>

#include "engine/eager/reference.h"
#include "fuzz/generator/usage.h"

namespace conform::selection {

// The hash of one thing that a program puts to the test: an op in one form, a kind of write to a kind of
// layout, the order of a read and a write, what is returned, a broken precondition.
using Feature = std::uint64_t;

// Replaces `features` with the program's, each once. With `observable`, only those in which a mistake would
// change what the call shows.
void find_features(const Case& program, const Reference& reference, const Usage& usage, bool observable,
                   std::vector<Feature>& features);

// Adds what a compiler has to get right in each op by itself: the op with its dtype, with its operand's
// layout, and with the optional arguments that it is given.
void add_lowering_features(const Usage& usage, bool observable, std::vector<Feature>& features);

}  // namespace conform::selection
