#pragma once

#include "engine/eager/reference.h"
#include "fuzz/generator/usage.h"
#include "oracle/findings/summary.h"

namespace conform {

// Everything that a program of the dialect could cover, with counts of zero.
Coverage empty_coverage(Dialect dialect);

// What one program covers, with counts of one. `reference` must be in the tracer's dialect.
Coverage coverage_of(const Case& program, const Reference& reference, selection::UsageTracer& tracer);

// The key of Coverage::hazards that counts the programs with this construct.
std::string hazard_name(Construct construct);

}  // namespace conform
