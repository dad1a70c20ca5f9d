#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/eager/reference.h"
#include "engine/ops/scope.h"
#include "engine/program/constructs.h"
#include "fuzz/generator/policy.h"

namespace conform {

struct GeneratorOptions {
  Dialect dialect = Dialect::Torch;
  int statements = 0;            // Exactly this many, where it can; 0 draws from 1 to 30.
  int illegal_percent = 10;      // Programs that end in a statement that breaks a precondition.
  std::vector<std::string> ops;  // If not empty, only these ops, and views to vary their operands.
  std::optional<DType> dtype;    // Of most tensors; otherwise each program draws its own.
  Scope scope;

  std::shared_ptr<Framework> framework;  // For Extra::CalledOps.

  Constructs constructs;  // What every program is to have. See `add_constructs`.
};

struct Generated {
  Case program;         // Verified, with its dialect set.
  Reference reference;  // As `evaluate` gives it without a trace: Defined or Illegal.
};

// Whether every value that the call shows is worth comparing.
bool is_stable(const Observation& seen);

// What a compiler may well decline, as bits.
using Risks = unsigned;
inline constexpr Risks kDaring = 1U << 0;   // See Policy::daring.
inline constexpr Risks kUnsized = 1U << 1;  // Data decide a shape.
inline constexpr Risks kTangled = 1U << 2;  // A write that is hard to replay on the base of its views.

// What decides how much a program costs to compile, and whether it can share a compile with others.
struct Profile {
  int statements = 1;
  bool illegal = false;
  bool warmup = false;
  bool dynamic = false;
  bool large = false;
  bool views_inputs = false;  // It has a setup.
  Risks risks = 0;
  Extra extra = Extra::None;

  bool trains = false;           // Most of its tensors have to be floats.
  bool concentrated = false;     // A wish, which costs nothing. See `concentrate` in policy.h.
  const Scope* scope = nullptr;  // If given, in place of the generator's own.
};

// Writes programs that are valid and defined by construction, by stepping the reference engine as it
// goes. A program depends on the options and the choices alone. One thread at a time may use it.
class Generator {
 public:
  // Throws std::invalid_argument for an op that the dialect doesn't have.
  explicit Generator(const GeneratorOptions& options);
  ~Generator();

  // An illegal program has no `extra`. Throws std::invalid_argument if the options leave nothing to make a
  // program of.
  Generated generate(Choices& choices, Extra extra = Extra::None);

  // Of the program that was last given.
  const Profile& profile() const;

  // One attempt at a program that costs no more than the profile says.
  std::optional<Generated> generate_like(const Profile& profile, Choices& choices);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conform
