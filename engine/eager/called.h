#pragma once

#include "engine/eager/interpreter.h"

// What a statement does that no record of the table models. Both throw an EngineError, as `apply` does.
namespace conform {

// The framework runs it on a copy of its operands' memory. If it raises, that is Unsupported.
Outcome ask_framework(const Statement& statement, const Interpreter& machine, Framework& framework);

// A copy of the machine runs the custom op's body.
Outcome run_custom_op(const Statement& statement, const Interpreter& machine);

}  // namespace conform
