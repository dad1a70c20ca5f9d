#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/eager/reference.h"
#include "engine/ops/scope.h"
#include "engine/program/constructs.h"
#include "fuzz/generator/odds.h"
#include "fuzz/generator/policy.h"

namespace conform {

struct GeneratorOptions {
  Dialect dialect = Dialect::Torch;
  int statements = 0;  // The length to aim for; 0 draws a length from 1 to 30.
  // The share of programs whose last statement breaks a precondition.
  int illegal_percent = odds::programs::kIllegal;
  std::vector<std::string> ops;  // If not empty, use only these ops, plus views to vary their operands.
  std::optional<DType> dtype;    // The dtype of most tensors. If unset, each program draws its own.
  Scope scope;

  // The share of a Selector's programs that stress code generation. If unset, a campaign chooses it to suit
  // its target, and otherwise it is 0.
  std::optional<int> stress_percent;
  bool may_use_threads = true;
  bool plain_arguments = false;  // Every argument is an input of its own, and never a view.

  std::shared_ptr<Framework> framework;  // For ExtraOps::Unmodelled.

  Constructs constructs;  // The constructs that every program should have. See `add_constructs`.

  Words unmodelled_ops;  // Like `ops`, for ExtraOps::Unmodelled.
  bool names_ops() const { return !ops.empty() || !unmodelled_ops.empty(); }
};

struct Generated {
  Case program;         // Verified, with its dialect set.
  Reference reference;  // What `evaluate` returns without a trace. It is Defined or Illegal.
};

// Says whether a program is expected to hit a bug that is already known.
using KnownBugTest = std::function<bool(const Generated&)>;

// Whether every observed value is reliable enough to compare, that is, exact or merely rounded.
bool is_reliable(const Observation& seen);

// Bit flags for the properties of a program that a compiler is likely to refuse.
using Risks = unsigned;
inline constexpr Risks kLikelyRefused = 1U << 0;      // See Policy::allow_refusals.
inline constexpr Risks kSizedByData = 1U << 1;        // A shape depends on data.
inline constexpr Risks kIrregularAliasing = 1U << 2;  // A write is hard to replay on the base of its view.

// The properties that decide how much a program costs to compile, and whether it can be packed with others.
struct Profile {
  int statements = 1;
  bool illegal = false;
  bool warmup = false;
  bool dynamic = false;
  bool large = false;
  bool views_inputs = false;  // It has a setup.
  Risks risks = 0;
  ExtraOps extra = ExtraOps::None;
  Stress stress;

  bool needs_floats = false;     // Most of its tensors have to be floats, as for gradients.
  bool concentrated = false;     // A preference that doesn't affect the cost. See `concentrate` in policy.h.
  const Scope* scope = nullptr;  // If given, it replaces the generator's own scope.

  // If given, a statement is taken back as soon as it makes the program hit a known bug. This is slower than
  // one plain attempt, but far faster than drawing whole programs until one avoids a common bug.
  KnownBugTest hits_known_bug;
};

// Generates programs that are valid and defined by construction, by running each statement on the reference
// engine as it is added. A program depends only on the options and the choices. Only one thread may use a
// generator at a time.
class Generator {
 public:
  // Throws std::invalid_argument for an op that the dialect doesn't have.
  explicit Generator(const GeneratorOptions& options);
  ~Generator();

  // `extra` is ignored if the program turns out to be an illegal one. With `stress` the program is always
  // legal, and has no extra ops. Throws std::invalid_argument if no program can be made with the options.
  Generated generate(Choices& choices, ExtraOps extra = ExtraOps::None, Stress stress = {});

  // The profile of the most recently generated program.
  const Profile& profile() const;

  // Makes one attempt to generate a program that costs no more to compile than the profile allows.
  std::optional<Generated> generate_like(const Profile& profile, Choices& choices);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace conform
