#pragma once

#include "engine/targets/target.h"
#include "fuzz/generator/generator.h"

namespace conform {

// Replaces the names that the user gave to --op by those of the op table, and moves those of the framework's
// other ops to `unmodelled_ops`. It imports the framework only if the table lacks a name. Throws UsageError.
void resolve_op_names(GeneratorOptions& options, const TargetOptions& target);

}  // namespace conform
