#pragma once

#include <optional>

#include "engine/program/program.h"

namespace conform {

// The name of every stand-in op, as it appears in errors.
inline constexpr const char* kStandIn = "stand_in";

// Makes a case runnable on the built-in compiler, by replacing each unmodelled op with a stand-in that
// replays what the op did in eager mode: it returns the same values or the same view. Returns nothing if an
// op did something that a stand-in can't replay.
std::optional<Case> with_stand_ins(Case program, Dialect dialect);

}  // namespace conform
