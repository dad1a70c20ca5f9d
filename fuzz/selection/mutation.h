#pragma once

#include <optional>

#include "fuzz/generator/generator.h"

namespace conform::selection {

// One attempt at a program of that profile, made of the parent's statements with one or two edits: another op
// of the same role, a view, no-op, read or write put in, two statements exchanged, or another dtype. Some of
// the mate's statements may follow, on the same memory. The generator checks each statement as it does its
// own, drops those that fail, and writes the rest of the program. Both cases must be verified.
std::optional<Generated> mutate(Generator& generator, Profile profile, const Case& parent, const Case& mate,
                                Choices& choices);

}  // namespace conform::selection
