#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/compiler/faults.h"
#include "engine/compiler/functionalize.h"
#include "engine/compiler/passes.h"

namespace conform {

struct CompilerOptions {
  Dialect dialect = Dialect::Torch;
  std::vector<std::string> faults;
  std::vector<std::string> disabled_passes;

  // If set, this is called with the graph after "functionalize" and after every pass.
  std::function<void(std::string_view stage, const Graph&)> inspect;
};

// The built-in static compiler: functionalization, then the passes.
class Compiler {
 public:
  // Throws std::invalid_argument for an unknown fault or pass.
  explicit Compiler(CompilerOptions options);

  Dialect dialect() const { return options_.dialect; }
  const Faults& faults() const { return faults_; }

  // Throws what `functionalize` throws.
  Graph compile(const Case& program, const CallSignature& signature, const CountProbe& probe) const;

 private:
  CompilerOptions options_;
  Faults faults_;
  std::vector<Pass> passes_;
};

}  // namespace conform
