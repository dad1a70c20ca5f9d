#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/targets/framework_target.h"
#include "oracle/causes/cause.h"

// The workarounds that `check` tries, on a script or on a case.
namespace conform {

// A change to the program itself. Only the code that proposed it knows how to make it.
struct ProgramEdit {
  enum class Kind : std::uint8_t { Setting, Clone, Uncompiled, GraphBreak };
  Kind kind = Kind::Clone;
  std::string advice;
  std::string shareable_advice;
};

struct Workaround {
  std::string advice;
  std::string shareable_advice;

  // What to change. A script runs `statements` first, and for a case the worker applies `pass` or `settings`.
  std::string statements;
  std::string pass;
  std::string settings;
  Options arguments;                // For the framework's compile function.
  std::optional<std::size_t> edit;  // An index into FailingProgram::edits.
  std::string stage;                // An earlier stage to compile with.
};

struct FailingProgram {
  const FrameworkTarget* framework = nullptr;  // Null for the built-in compiler and for an exported model.
  Cause blame;
  std::vector<std::string> stages;  // The compiler's stages, or at least those up to the blamed one.
  Options arguments;                // Those of its arguments to the compile function that may be changed.
  bool has_gradients = false;
  std::vector<ProgramEdit> edits;
};

// Everything that is worth trying, narrowest first: a setting, a clone(), leaving one module or function
// uncompiled, removing a pass, a graph break, other arguments to the compile function, and an earlier stage.
std::vector<Workaround> workarounds_for(const FailingProgram& program);

}  // namespace conform
