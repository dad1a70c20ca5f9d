#pragma once

#include <memory>
#include <vector>

#include "engine/eager/framework.h"
#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Adds calls of unmodelled ops, which are the framework's ops that the op table lacks. The framework proposes
// a valid call, and its operands are then replaced by the program's own views, written tensors and arguments.
class UnmodelledOpGenerator {
 public:
  // If `only` is not empty, it calls just those ops.
  UnmodelledOpGenerator(std::shared_ptr<Framework> framework, Dialect dialect, const Words& only = {});

  // Returns whether a statement was appended.
  bool append(Workspace& space, const Menu& menu, Choices& choices) const;

 private:
  std::shared_ptr<Framework> framework_;
  std::vector<std::size_t>
      weighted_indices_;  // Indices into the framework's ops, each repeated by its weight.
};

}  // namespace conform
