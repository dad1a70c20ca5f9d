#pragma once

#include "cli/flags.h"
#include "fuzz/generator/generator.h"

namespace conform {

inline void declare_generator(Flags& flags, GeneratorOptions& options) {
  constexpr std::uint64_t kMostStatements = 200;
  flags.integer("statements", options.statements, 1, kMostStatements,
                "statements in each program (default: from 1 to 30)");
  flags.list("op", "NAME", options.ops, "draw only this op, and views to vary its operands");
  flags.option(
      "skip-op", "NAME", "never draw this op; repeatable",
      [&options](const std::string& name) { options.scope.skip_ops({name}); }, Flags::Count::Repeatable);
  const auto add_dtype = [&options, names = std::vector<std::string>()](const std::string& name) mutable {
    names.push_back(name);
    options.scope.dtypes = kAnyDType;
    options.scope.keep_dtypes(names);
  };
  flags.option("dtype", "NAME", "make tensors of only this dtype; repeatable", add_dtype,
               Flags::Count::Repeatable);
  flags.option(
      "with", "NAME",
      "give every program gradients, graph-breaks, state, numbers, branches or control-flow-ops; repeatable",
      [&options](const std::string& name) { options.constructs.insert(parse_construct(name)); },
      Flags::Count::Repeatable);
  flags.integer("illegal", options.illegal_percent, 0, 100,
                "percentage of programs that end in an illegal statement (default: 10)");
}

}  // namespace conform
