#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/eager/reference.h"
#include "engine/program/program.h"
#include "fuzz/generator/choices.h"

namespace conform {

struct GeneratorOptions {
  Dialect dialect = Dialect::Torch;
  int statements = 0;            // Exactly this many, where it can; 0 draws from 1 to 30.
  int illegal_percent = 10;      // Programs that end in a statement that breaks a precondition.
  std::vector<std::string> ops;  // If not empty, only these ops, and views to vary their operands.
  std::optional<DType> dtype;    // Of most tensors; otherwise each program draws its own.
};

struct Generated {
  Case program;         // Verified, with its dialect set.
  Reference reference;  // As `evaluate` gives it without a trace: Defined or Illegal.
};

// Writes programs that are valid and defined by construction, by stepping the reference engine as it
// goes. A program depends on the options and the choices alone. One thread at a time may use it.
class Generator {
 public:
  // Throws std::invalid_argument for an op that the dialect doesn't have.
  explicit Generator(const GeneratorOptions& options);
  ~Generator();

  Generated generate(Choices& choices);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conform
