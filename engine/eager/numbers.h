#pragma once

#include "engine/eager/interpreter.h"

// Evaluates Python numbers with Python's semantics. These functions throw an EngineError that gives the
// reason but not the location.
namespace conform {

// Computes the effects of a statement that Python itself evaluates (see `is_python_op`).
Outcome run_python(const Statement& statement, const Interpreter& machine);

// The single element of an array, which must not be complex.
Arg constant_in(const Array& value);

// The value of a named Python number or one-element tensor. `reliability` is updated if that value is less
// reliable.
Arg constant_of(const Arg& arg, const Interpreter& machine, Reliability& reliability);

// The truth value of the condition, as Python's `if` computes it.
bool truth_of(const Arg& condition, const Interpreter& machine);

// For a statement that produces a number: whether the number comes from elements, as with `item()`, rather
// than from a layout, as with `size(0)`.
bool reads_elements(const Statement& statement);

bool takes_numbers(const Statement& statement);

// Returns the statement with each named Python number replaced by its value.
Statement with_constants(Statement statement, const Interpreter& machine, Reliability& reliability);

}  // namespace conform
