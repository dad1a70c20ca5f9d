#pragma once

#include <array>
#include <cstdint>

#include "engine/ops/op.h"
#include "engine/ops/scope.h"
#include "fuzz/generator/choices.h"

namespace conform {

// The kinds of statement whose mix the generator controls.
enum class Action : std::uint8_t { Compute, View, Write, Reshape };
inline constexpr int kActions = 4;

// Which ops a program calls in addition to those of the op table.
enum class ExtraOps : std::uint8_t { None, Unmodelled, Custom };

// The part of a code generator that a program is meant to stress.
struct Stress {
  enum class Kind : std::uint8_t {
    None,
    Integers,    // Ranges and constants near the limits of 32-bit arithmetic.
    Reductions,  // Reductions that are long enough to be split.
    Scatters,    // Many indices, whose number leaves the last vector partly empty.
    Fusions,     // Reductions of rows or columns, whose results feed views and writes.
  };
  Kind kind = Kind::None;
  int threads = 1;

  explicit operator bool() const { return kind != Kind::None; }
};

// The limit for a result or an operand of such a program.
inline constexpr std::int64_t kMostStressElements = 100'000;

// The percentage of programs that stress code generation, on a compiler that generates code.
inline constexpr int kUsualStressPercent = 8;

// The probabilities and settings for generating one program. Each feature is off in most programs and
// common in the rest, which reaches more combinations than an even mix would. Numbers are percentages unless
// noted.
struct Policy {
  const Scope* scope = nullptr;  // If null, any op and dtype may be used.
  int statements = 1;
  ExtraOps extra = ExtraOps::None;
  std::array<int, kActions> actions{};  // The relative weight of each Action.
  unsigned families = ~0U;              // A bit for each family of ops that may be used.
  Stress stress;
  unsigned focus = 0;    // A bit for each family that the stress is about.
  int focused = 0;       // An op comes from those families, if they have one for the action.
  int everyday = 0;      // Such an op is one like `+` or `*`, of which index arithmetic consists.
  int accumulating = 0;  // Such an op, or a reduced operand's, has the trait kAccumulates.

  DType dtype = DType::Float32;  // The dtype of most tensors.
  int other_dtype = 0;           // An input, or an operand that promotes, has another dtype.
  int max_rank = 3;
  int large = 0;         // The size of one dimension, chosen to fill a vector register or loop tile; or 0.
  int second_large = 0;  // The size of a second such dimension, for two-dimensional tiling; or 0.
  int empty = 0;         // A tensor has no elements.
  bool special_values = false;  // NaN, infinities, and integers at the ends of their range.

  int no_op = 0;              // An op's arguments make it do nothing, as in `x * 1`.
  int reuse = 0;              // An operand is an existing tensor.
  int self_reading = 0;       // An operand is computed from the destination.
  int broadcast = 0;          // An operand has fewer elements than the subject.
  int indirect_operands = 0;  // An operand comes through a view or a copy that is made for it.
  int revisits = 0;           // A write goes to memory that has been read.
  int keywords = 0;           // Arguments are passed by keyword.
  int repeats = 0;            // A statement repeats an earlier computation.

  int wide_integers = 0;     // An integer constant is near a limit of 32-bit arithmetic.
  int wide_ranges = 0;       // A new `arange` may have such a start or step.
  bool past_int32 = false;   // Such integers may themselves need 64 bits.
  int wide_inputs = 0;       // Some elements of an integer input are such integers.
  int ranges = 0;            // A subject or an index is computed from a new `arange`.
  int many_indices = 0;      // An index tensor has about `indices` elements.
  int indices = 0;           // A count, not a percentage.
  int distinct_values = 0;   // A long input has no ties, so that `argmax` is defined.
  int reduced_operands = 0;  // An operand is a reduction of the subject, and broadcasts back to it.

  int sliced_inputs = 0;  // An argument has an offset or non-contiguous strides.
  bool aliased_inputs = false;
  bool plain_arguments = false;  // See GeneratorOptions. It overrides the two above, and `warmup`.
  bool data_dependent = false;
  bool warmup = false;
  bool dynamic = false;
  bool returns_nothing = false;
  int returns_more = 0;  // An input, or a tensor that has been read, is returned too.

  // Allows what a compiler is likely to refuse: a change of an argument's shape, a strided `out=`, or in
  // Paddle a write to a tensor that has views. A few such programs check that the compiler really refuses
  // them.
  bool allow_refusals = false;

  bool allows(DType wanted) const { return scope == nullptr || scope->dtypes.has(wanted); }
  bool allows(const Statement& statement) const { return scope == nullptr || !scope->skips(statement); }
};

// If `statements` is 0, the length is drawn too.
Policy draw_policy(Choices& choices, Dialect dialect, int statements);

void set_large(Policy& policy, Choices& choices, bool large);

// Decides what program number `index` of a seed stresses, if anything. `percent` of all programs do.
Stress draw_stress(std::uint64_t seed, std::uint64_t index, int percent, bool may_use_threads);
void set_stress(Policy& policy, Choices& choices, Stress stress);

constexpr unsigned bit_of(Family family) { return 1U << static_cast<unsigned>(family); }

void set_allow_refusals(Policy& policy, Dialect dialect, bool allow_refusals);

// Biases the policy towards statements that use the same memory, reading what was written and writing what
// was read.
void concentrate(Policy& policy, Choices& choices);

DType draw_dtype(Choices& choices, Dialect dialect);

}  // namespace conform
