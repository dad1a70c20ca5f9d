#pragma once

#include "engine/eager/interpreter.h"

// Python's numbers, as Python works with them. These throw an EngineError with the cause alone.
namespace conform {

// What a statement does of which `is_pythons` holds.
Outcome run_python(const Statement& statement, const Interpreter& machine);

// The one element of an array that is not complex.
Arg constant_in(const Array& value);

// The constant that a number's name stands for, or that one element of a tensor. `doubt` grows to its own.
Arg constant_of(const Arg& arg, const Interpreter& machine, Doubt& doubt);

// As `if` takes it.
bool truth_of(const Arg& condition, const Interpreter& machine);

// Of a statement that gives a number: whether that comes from values, and not from a layout.
bool reads_elements(const Statement& statement);

bool takes_numbers(const Statement& statement);

// The statement with a constant for each number that it names.
Statement with_constants(Statement statement, const Interpreter& machine, Doubt& doubt);

}  // namespace conform
