#pragma once

#include <functional>
#include <optional>
#include <span>

#include "engine/eager/interpreter.h"
#include "engine/tensor/errors.h"

namespace conform {

// Walks through the statements, following branches and loops. For each statement that is reached, it sets
// `at` to the index and calls `run`, which must execute it. After an EngineError, `at` is the statement that
// failed. If the error came from the header of a block that starts there, such as an `if` condition,
// `*header` is set to that block's clause.
void run_control_flow(std::span<const Statement> statements, Interpreter& machine, int& at,
                      const std::function<void()>& run, const Clause** header = nullptr);

// For a program that goes on after an error. Throws Undefined if the statement may have had some of its
// effects.
void check_recoverable(const Statement& failed, const Illegal& error, Dialect dialect);

// Throws Undefined if the branches that were taken leave one of the names unassigned.
void check_assigned(const std::vector<NameId>& names, const Interpreter& machine);

// Flattens the first call into straight-line tensor ops: loops are unrolled, branches are resolved, Python
// numbers become constants, and state and gradients are dropped. Returns nullopt if the engine cannot finish
// the run, the result is too long, or a construct affects the values.
std::optional<Case> to_straight_line(const Case& program, Dialect dialect);

}  // namespace conform
