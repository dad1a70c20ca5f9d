#pragma once

#include "cli/flags.h"
#include "fuzz/generator/generator.h"

namespace conform {

inline void declare_generator(Flags& flags, GeneratorOptions& options) {
  constexpr std::uint64_t kMostStatements = 200;
  flags.integer("statements", options.statements, 1, kMostStatements,
                "The number of statements in each program, up to 200. By default it varies from 1 to 30.");
  flags.list("op", "NAME", options.ops,
             "Generate only this op, plus view ops that vary the layout of its operands. Any usual spelling "
             "works, such as "
             "F.silu, torch.add, aten.mul.Tensor or @. For `fuzz`, it may be any op of the framework.");
  flags.option(
      "skip-op", "NAME",
      "Never generate this op, which must be one that `conform-diff ops` lists. Can be repeated.",
      [&options](const std::string& name) { options.scope.skip_ops({name}); }, Flags::Count::Repeatable);
  const auto add_dtype = [&options, names = std::vector<std::string>()](const std::string& name) mutable {
    names.push_back(name);
    options.scope.dtypes = kAnyDType;
    options.scope.keep_dtypes(names);
  };
  flags.option("dtype", "NAME", "Generate tensors of only this dtype, such as float32. Can be repeated.",
               add_dtype, Flags::Count::Repeatable);
  flags.option(
      "with", "NAME",
      "Add this construct to every program that has a place for it: " + join(construct_names()) +
          ". Can be repeated.",
      [&options](const std::string& name) { options.constructs.insert(parse_construct(name)); },
      Flags::Count::Repeatable);
  flags.integer("illegal", options.illegal_percent, 0, 100,
                "The percentage of programs that end in a statement which eager mode rejects, to test that "
                "the compiler rejects it too. The default is 10.");
  flags.integer("stress", options.stress_percent, 0, 100,
                "The percentage of programs that stress code generation, with integers near 2^31, long "
                "reductions, many indices or several threads. The default is 8 in a campaign on Inductor "
                "without --with, and otherwise 0.");
}

}  // namespace conform
