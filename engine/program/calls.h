#pragma once

#include "engine/program/program.h"

// The calls of a case's function: its warm-up calls, then the last.
namespace conform {

// Whether it has warm-up calls that are compared too. So it is with state, and with numbers as arguments.
bool compares_each_call(const Case& program);

// The case as it ends with that warm-up call, from 1. Its inputs and results keep their order.
Case up_to_call(Case program, int call);

}  // namespace conform
