#include "engine/compiler/compiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace conform {

Compiler::Compiler(CompilerOptions options) : options_(std::move(options)), faults_(options_.faults) {
  const std::span<const Pass> table = pass_table();
  passes_.assign(table.begin(), table.end());
  for (const std::string& name : options_.disabled_passes) {
    if (std::ranges::find(table, name, &Pass::name) == table.end()) {
      std::string known;
      for (const Pass& pass : table) known += fmt::format("{}{}", known.empty() ? "" : ", ", pass.name);
      throw std::invalid_argument(fmt::format("unknown pass '{}'; the passes are {}", name, known));
    }
    std::erase_if(passes_, [&](const Pass& pass) { return pass.name == name; });
  }
  faults_.reuses_temporaries = std::ranges::count(passes_, &reinplace, &Pass::run) > 0;
}

Graph Compiler::compile(const Case& program, const CallSignature& signature, const CountProbe& probe) const {
  Graph graph = functionalize(program, signature, options_.dialect, faults_, probe);
  if (options_.inspect) options_.inspect("functionalize", graph);
  for (const Pass& pass : passes_) {
    pass.run(graph, faults_);
    if (options_.inspect) options_.inspect(pass.name, graph);
  }
  return graph;
}

}  // namespace conform
