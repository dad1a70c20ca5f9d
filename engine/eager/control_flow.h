#pragma once

#include <functional>
#include <optional>
#include <span>

#include "engine/eager/interpreter.h"

namespace conform {

// Follows the branches and loops, and calls `run` to have the machine execute statement number `at`. If it
// throws an EngineError, `at` is the place. If the error is in the header of the block that starts there,
// `header` is set to that block's clause.
void follow(std::span<const Statement> statements, Interpreter& machine, int& at,
            const std::function<void()>& run, const Clause** header = nullptr);

// Throws Undefined unless the way that the run took has assigned them all.
void check_assigned(const std::vector<NameId>& names, const Interpreter& machine);

// What a first call runs, as a straight line of tensor ops on plain arguments, with constants for its
// numbers. It has no gradients. Nothing if the engine stops, or the case is too long that way.
std::optional<Case> straightened(const Case& program, Dialect dialect);

}  // namespace conform
