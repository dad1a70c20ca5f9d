#pragma once

#include <array>
#include <cstdint>

#include "engine/ops/scope.h"
#include "fuzz/generator/choices.h"

namespace conform {

// What a statement does, as the generator balances it.
enum class Action : std::uint8_t { Compute, View, Write, Reshape };
inline constexpr int kActions = 4;

// What a program calls beside the ops of the table.
enum class Extra : std::uint8_t { None, CalledOps, CustomOps };

// Every tendency of one program. Most features are off in most programs and common in the rest, which
// reaches more combinations than an even mix would. Numbers are percentages.
struct Policy {
  const Scope* scope = nullptr;  // If null, any op and dtype may be used.
  int statements = 1;
  Extra extra = Extra::None;
  std::array<int, kActions> actions{};  // Weights.
  unsigned families = ~0U;              // A bit for each family of ops that may be used.

  DType dtype = DType::Float32;  // Of most tensors.
  int other_dtype = 0;           // For an input, or an operand that promotes.
  int max_rank = 3;
  int large = 0;         // The size of one dimension, past a vector register or a loop tile; or 0.
  int second_large = 0;  // That of another, for loops that are tiled in two; or 0.
  int empty = 0;
  bool special = false;  // NaN, infinities, and integers at the ends of their range.

  int no_op = 0;
  int reuse = 0;         // An operand is a tensor that is there already,
  int self_reading = 0;  // or is computed from the destination,
  int broadcast = 0;     // or has fewer elements than the subject.
  int detours = 0;       // An operand comes through a view or a copy that is made for it.
  int revisits = 0;      // A write goes to memory that has been read.
  int keywords = 0;
  int repeats = 0;  // A statement computes again what an earlier one did.

  int sliced_inputs = 0;  // An input has an offset, odd strides, or another input's memory.
  bool aliased_inputs = false;
  bool data_dependent = false;
  bool warmup = false;
  bool dynamic = false;
  bool returns_nothing = false;
  int returns_more = 0;  // An input, or a tensor that has been read, is returned too.

  // What a compiler is likely to decline: a change of an argument's shape, a strided `out=`, Paddle's
  // writes to a tensor that has views. A little of it checks that the compiler does decline.
  bool daring = false;

  bool allows(DType wanted) const { return scope == nullptr || scope->dtypes.has(wanted); }
  bool allows(const Statement& statement) const { return scope == nullptr || !scope->skips(statement); }
};

// `statements` of 0 draws the length too.
Policy draw_policy(Choices& choices, Dialect dialect, int statements);

void set_large(Policy& policy, Choices& choices, bool large);
void set_daring(Policy& policy, Dialect dialect, bool daring);

// Makes the statements crowd on the same memory, reading what is written and writing what is read.
void concentrate(Policy& policy, Choices& choices);

DType draw_dtype(Choices& choices, Dialect dialect);

}  // namespace conform
