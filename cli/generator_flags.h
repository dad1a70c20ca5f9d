#pragma once

#include "cli/flags.h"
#include "fuzz/generator/generator.h"

namespace conform {

inline void declare_generator(Flags& flags, GeneratorOptions& options) {
  constexpr std::uint64_t kMostStatements = 200;
  flags.integer("statements", options.statements, 1, kMostStatements,
                "statements in each program (default: from 1 to 30)");
  flags.list("op", "NAME", options.ops, "draw only this op, and views to vary its operands");
  flags.integer("illegal", options.illegal_percent, 0, 100,
                "percentage of programs that end in an illegal statement (default: 10)");
}

}  // namespace conform
