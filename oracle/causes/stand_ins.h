#pragma once

#include <optional>

#include "engine/program/program.h"

namespace conform {

inline constexpr const char* kStandIn = "stand_in";  // The name of each, as errors have it.

// The case for the built-in compiler, in which each op that the table lacks has a record that does just what
// the op did in eager mode: it gives those values, or that view. Nothing if one did more than a record can.
std::optional<Case> with_stand_ins(Case program, Dialect dialect);

}  // namespace conform
