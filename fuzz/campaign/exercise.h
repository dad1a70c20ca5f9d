#pragma once

#include "engine/eager/reference.h"
#include "fuzz/generator/usage.h"
#include "oracle/findings/summary.h"

namespace conform {

// Everything that a program of the dialect could exercise, with a count of zero.
Exercise blank_exercise(Dialect dialect);

// What one program exercises, each with a count of one. `reference` is of the tracer's dialect.
Exercise exercise_of(const Case& program, const Reference& reference, selection::UsageTracer& tracer);

}  // namespace conform
