#pragma once

#include "engine/program/program.h"

// A case calls its function once for each warm-up call, and then a final time.
namespace conform {

// Whether the case has warm-up calls whose results are compared too. They are compared if the function has
// state or takes Python numbers, or if the caller catches errors.
bool compares_each_call(const Case& program);

// Returns a case whose final call is warm-up call number `call`, counted from 1. The inputs and results keep
// their order.
Case up_to_call(Case program, int call);

}  // namespace conform
