#pragma once

#include <memory>
#include <vector>

#include "engine/eager/framework.h"
#include "fuzz/generator/menu.h"
#include "fuzz/generator/workspace.h"

namespace conform {

// Puts the framework's ops that the table lacks into programs. The framework proposes a call that works, and
// its operands are then taken from the program: its views, its written tensors, its arguments.
class CalledOps {
 public:
  CalledOps(std::shared_ptr<Framework> framework, Dialect dialect);

  // Says whether a statement was appended.
  bool append(Workspace& space, const Menu& menu, Choices& choices) const;

 private:
  std::shared_ptr<Framework> framework_;
  std::vector<std::size_t> lots_;  // Each op's place among the framework's, as many times as it weighs.
};

}  // namespace conform
