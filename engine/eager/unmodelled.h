#pragma once

#include "engine/eager/interpreter.h"

// Computes the effects of a statement that the op table does not model. Like `apply`, both functions throw an
// EngineError.
namespace conform {

// Has the framework run the statement on a copy of its operands' memory. Throws Unsupported if it raises.
Outcome ask_framework(const Statement& statement, const Interpreter& machine, Framework& framework);

// Runs the custom op's body on a copy of the interpreter. An op with transforms also needs the framework.
Outcome run_custom_op(const Statement& statement, const Interpreter& machine, Framework* framework);

}  // namespace conform
